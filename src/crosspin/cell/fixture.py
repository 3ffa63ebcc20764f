"""The `probe` fixture: how a test tells crosspin what it is doing and what it made."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any, Callable, Iterator, NoReturn, Sequence

import pytest

from crosspin.cell import failures
from crosspin.cell.observer import eventlog
from crosspin.cell.reuse import Reuse, missing_packages

STAGES = ("import", "build", "trace", "convert", "quantize", "run")
STATUSES = ("pass", "untestable", "unknown", "inaccurate", "non-finite", "error", "timeout", "crash")
# Tests mock these, so they are bound before any test runs.
_link, _is_waiting, _absolute, _pid = partial(os.symlink), partial(os.path.lexists), os.path.abspath, os.getpid
_scan_numbers = itertools.count()


class Probe:
    """One run of one probe.

    `folder` is an empty scratch folder, `workaround` is the name after the `+` in the id, and `model` is a local
    folder of real weights to use in place of a tiny model.
    """

    def __init__(
        self,
        id: str,
        folder: Path,
        *,
        model: Path | None = None,
        options: dict[str, Any] | None = None,
        reuse: Reuse | None = None,
        scan_requests: str | None = None,
    ) -> None:
        self.id = id
        self.workaround = id.partition("+")[2] or None
        self.folder = folder / "files"
        self.model = model
        self.options = options or {}
        self.current_stage = "run"
        self.import_failed = False
        self.reuse = reuse
        self._events = str(folder / "events.jsonl")
        self._scan_requests = scan_requests
        self._test, self._has_stage = "", False
        self.folder.mkdir(parents=True, exist_ok=True)

    def stage(self, name: str) -> None:
        """Blame what goes wrong from here on, a crash included, on this stage."""
        if name not in STAGES:
            self._refuse(f"{name!r} is no stage; choose from {', '.join(STAGES)}")
        self.current_stage, self._has_stage = name, True
        self.emit("stage")

    def scan(self, path: str | os.PathLike[str], label: str = "") -> None:
        """Hand over a saved model, or a folder of them. This returns once the host has read it."""
        absolute, request = _absolute(path), f"{_pid()}-{next(_scan_numbers)}"
        self.emit("scan", path=absolute, name=label or absolute.rpartition("/")[2], value=request)
        if self._scan_requests:
            _link(absolute, f"{self._scan_requests}/{request}")
            while _is_waiting(f"{self._scan_requests}/{request}"):
                sleep(0.005)

    @contextlib.contextmanager
    def check(self, name: str) -> Iterator[None]:
        """Report a block by name. An exception fails the probe, but the test goes on after the block.

        `pytest.skip` in the block marks the check `untestable`, which does not fail the probe.
        """
        try:
            yield
        except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
            self.emit_failure("check", error, name=name)
        else:
            self.record(name, "pass")

    def record(self, name: str, status: str, detail: str = "", *, basis: str = "measured", **figures: float) -> None:
        """Report a check whose verdict the test reached itself, with the figures behind it."""
        if status not in STATUSES:
            self._refuse(f"{status!r} is no status; choose from {', '.join(STATUSES)}")
        numbers = {key: float(value) if math.isfinite(value) else None for key, value in figures.items()}
        self.emit("check", name=name, status=status, error=detail, basis=basis, figures=numbers)

    def finite(self, name: str, values: Any, *, kind: str = "activation", consumers: Sequence[str] = ()) -> bool:
        """Say whether an array is finite, and report a finding if it is not."""
        import numpy as np

        array = np.asarray(values)
        parts = np.stack([array.real, array.imag]) if np.iscomplexobj(array) else array
        counts = {"posinf": np.isposinf(parts), "neginf": np.isneginf(parts), "nan": np.isnan(parts)}
        totals = {label: int(mask.sum()) for label, mask in counts.items()}
        if not any(totals.values()):
            return True
        described = {"tensor": name, "kind": kind, "dtype": str(array.dtype), "shape": array.shape}
        self.emit("finding", finding={**described, **totals, "consumers": list(consumers)})
        return False

    def note(self, text: str) -> None:
        """Tell the reader of the result something that does not change its status."""
        self.emit("note", name=text)

    def fact(self, name: str, value: str | bool | float) -> None:
        """Store a value for programs under the result's `facts`."""
        self.emit("fact", name=name, value=value)

    def untestable(self, why: str) -> NoReturn:
        pytest.skip(why)

    def once(self, step: Callable[[], None], *, content: str, packages: Sequence[str]) -> None:
        """Run `step`, unless it was already measured on the same `content`; then what it reported is reported again.

        `content` must stand for all that `step` reads. The step can import `packages` and their dependencies and
        nothing else, so no other version can change its outcome. A step that raises is not remembered.
        """
        if isinstance(packages, str) or missing_packages(packages):
            self._refuse(f"once: `packages` must list packages that the cell has, and is {packages!r}")
        if self.reuse is None:
            step()
            return
        key = self.reuse.key(content, packages, self._test)
        if self.reuse.has(key):
            self.emit("reuse", name=key)
            return
        self.emit("once", name=key)
        with self.reuse.measuring(key, packages):
            step()
        self.emit("once-done", name=key)

    def begin_test(self, name: str) -> None:
        self.current_stage, self._test, self._has_stage = "run", name, False
        self.emit("begin", name=name)

    def describe(self, error: BaseException) -> dict[str, str]:
        failure = {"stage": self.current_stage, **failures.describe(error)}
        if not self._has_stage and isinstance(failures.root_cause(error), ImportError):
            failure["stage"] = "import"
        self.import_failed |= failure["stage"] == "import" and failure["status"] != "untestable"
        return failure

    def emit_failure(self, event: str, error: BaseException, **fields: Any) -> None:
        self.emit(event, **self.describe(error), **fields)

    def emit(self, event: str, **fields: Any) -> None:
        eventlog.append(self._events, {"event": event, "stage": self.current_stage, **fields})

    def _refuse(self, message: str) -> NoReturn:
        """The host reports bad input, even if the test catches the exception."""
        self.emit("misuse", error=message)
        raise ValueError(message)
