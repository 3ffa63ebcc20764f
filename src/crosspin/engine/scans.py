"""Scans the models that a check hands over. It waits meanwhile, so it cannot change a file before it is read.

Run as a program, this scans one path from inside the namespaces of a process.
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.engine.judge.events import Event, failure
from crosspin.errors import BadInput, Unavailable
from crosspin.scan import FileScan, model_files, scan_file


class _Scanned(msgspec.Struct):
    has_models: bool
    outcomes: list[FileScan | str]  # each model's scan, or why it cannot be read


class Scans:
    """Serves requests. Each is a link to a model, in `folder`, and removing the link lets the check go on."""

    def __init__(self, folder: Path, *, from_pattern: bool, is_hidden: bool = False) -> None:
        """A pattern such as `out/*` also matches a model's configuration and the like, which are passed over."""
        self.folder, self._from_pattern, self._is_hidden = folder, from_pattern, is_hidden
        self._done: dict[str, _Scanned] = {}
        folder.mkdir()

    def serve(self, process: int) -> None:
        for request in self.folder.iterdir() if self.folder.is_dir() else ():
            path = request.readlink()
            is_in_reach = not self._is_hidden or _lies_in(path, self.folder.parent)
            self._done[request.name] = _scan(path) if is_in_reach else _scan_inside(path, process)
            request.unlink()

    def expand(self, events: Sequence[Event]) -> list[Event]:
        """Put what each scan found in the place of the event that asked for it."""
        models = {name for name, scanned in self._done.items() if scanned.has_models}
        if self._from_pattern and models:
            events = [event for event in events if event.event != "scan" or event.value in models]
        return [part for event in events for part in (self._outcome(event) if event.event == "scan" else [event])]

    def _outcome(self, request: Event) -> Iterator[Event]:
        stage, label = request.stage, request.name
        yield replace(request, event="handed-over")
        for scan in (self._done.get(str(request.value)) or _scan(Path(request.path))).outcomes:
            if isinstance(scan, str):
                yield failure("error", f"The model that was written cannot be read: {scan}", stage)
                continue
            yield Event(event="scanned", stage=stage, name=scan.format)
            for finding in scan.findings:
                yield Event(event="finding", stage=stage, finding=replace(finding, model=label))
            if not scan.complete:
                error = f"Not all of {label} was read: {'; '.join(scan.unread)}"
                # Beside a finding it changes nothing, unless the matrix allows that finding.
                yield Event(event="unread" if scan.findings else "failure", stage=stage, status="unknown", error=error)


def _lies_in(path: Path, folder: Path) -> bool:
    return all(part.resolve().is_relative_to(folder) for part in (path, *path.rglob("*")))


def _scan(path: Path) -> _Scanned:
    models = list(model_files(path))
    outcomes: list[FileScan | str] = []
    for model in (models if path.is_dir() else []) or [path]:
        try:
            outcomes.append(scan_file(model))
        except BadInput as error:
            outcomes.append(str(error))
    return _Scanned(bool(models), outcomes)


def _scan_inside(path: Path, process: int) -> _Scanned:
    command = [sys.executable, "-B", "-P", "-m", __name__, str(process), str(path)]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise Unavailable(f"{path.name} could not be scanned inside the sandbox.")
    return msgspec.json.decode(done.stdout, type=_Scanned)


def _join_namespaces(process: str) -> None:
    kinds = [kind for kind in ("user", "mnt") if not Path("/proc/self/ns", kind).samefile(f"/proc/{process}/ns/{kind}")]
    for descriptor in [os.open(f"/proc/{process}/ns/{kind}", os.O_RDONLY) for kind in kinds]:
        if ctypes.CDLL(None).setns(descriptor, 0):
            sys.exit("setns failed")


if __name__ == "__main__":
    _join_namespaces(sys.argv[1])
    sys.stdout.buffer.write(msgspec.json.encode(_scan(Path(sys.argv[2]))))
