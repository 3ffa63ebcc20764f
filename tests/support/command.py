"""Runs the command line, in this process or in one of its own."""

from __future__ import annotations

import contextlib
import io
import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)

    @property
    def cells(self) -> dict[str, Any]:
        """The cells of `--json`, by name."""
        return {cell["name"]: cell for cell in self.json["cells"]}

    @property
    def statuses(self) -> dict[str, str]:
        return {name: cell["status"] for name, cell in self.cells.items()}


class Crosspin:
    def __call__(self, *arguments: object, status: int | None = None) -> Outcome:
        """Run in this process, which saves the start-up. With `status`, any other exit status fails the test."""
        from crosspin.cli import main

        out, err = io.StringIO(), io.StringIO()
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                found = main([str(each) for each in arguments])
        except SystemExit as error:  # argparse's
            found = int(error.code or 0)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        assert status in (None, found), f"exit status {found}, not {status}:\n{out.getvalue()}\n{err.getvalue()}"
        return Outcome(found, out.getvalue(), err.getvalue())

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        """Start a real process, in a process group of its own as a shell would. `options` go to `Popen`."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True, **options}
        # A shell starts a background job with Ctrl-C ignored, and its children would inherit that.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        return subprocess.Popen([sys.executable, "-m", "crosspin", *map(str, arguments)], text=True, **options)
