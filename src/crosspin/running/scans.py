"""Scans the models that probes hand over. A probe waits meanwhile, so it cannot change a file before it is read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.running.events import Event, failure
from crosspin.scan import FileScan, model_files, scan_file


class Scans:
    """A request is a link to the model, in `folder`. Removing the link lets the probe go on."""

    def __init__(self, folder: Path, *, from_pattern: bool) -> None:
        """A pattern such as `out/*` also matches a model's configuration and the like, which are passed over."""
        self.folder, self._from_pattern = folder, from_pattern
        self._no_models: set[str] = set()
        self._done: dict[str, list[FileScan | BadInput]] = {}
        folder.mkdir()

    def serve(self) -> None:
        for request in self.folder.iterdir():
            self._done[request.name] = scan_all(request.readlink())
            if self._from_pattern and not any(model_files(request.readlink())):
                self._no_models.add(request.name)
            request.unlink()

    def expand(self, events: Sequence[Event]) -> list[Event]:
        """Puts what each scan found in the place of the event that asked for it."""
        if self._no_models != set(self._done):
            events = [event for event in events if event.event != "scan" or event.value not in self._no_models]
        return [each for event in events for each in (self._outcome(event) if event.event == "scan" else [event])]

    def _outcome(self, request: Event) -> Iterator[Event]:
        stage, label = request.stage, request.name
        for scan in self._done.get(str(request.value)) or scan_all(Path(request.path)):
            if isinstance(scan, BadInput):
                yield failure("error", f"The model that was written cannot be read: {scan}", stage)
                continue
            yield Event(event="scanned", stage=stage, name=scan.format)
            yield from (
                Event(event="finding", stage=stage, finding=replace(each, model=label)) for each in scan.findings
            )
            if not scan.complete:
                error = f"Not all of {label} was read: {'; '.join(scan.unread)}"
                # Beside a finding it changes nothing, unless the matrix allows that finding.
                yield Event(event="unread" if scan.findings else "failure", stage=stage, status="unknown", error=error)


def scan_all(path: Path) -> list[FileScan | BadInput]:
    outcomes: list[FileScan | BadInput] = []
    for model in (list(model_files(path)) if path.is_dir() else []) or [path]:
        try:
            outcomes.append(scan_file(model))
        except BadInput as error:
            outcomes.append(error)
    return outcomes
