"""Scans model files and folders of them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crosspin.errors import BadInput, ExitStatus
from crosspin.scan import FileScan, model_files, scan_file
from crosspin.scan.formats import SUFFIXES
from crosspin.scan.running import RUNNABLE, run_model


@dataclass(frozen=True)
class ScanError:
    path: str
    error: str


@dataclass(frozen=True)
class ScanReport:
    files: list[FileScan]
    errors: list[ScanError]

    @classmethod
    def of(cls, outcomes: Iterable[FileScan | ScanError]) -> "ScanReport":
        outcomes = list(outcomes)
        files = [each for each in outcomes if isinstance(each, FileScan)]
        return cls(files, [each for each in outcomes if isinstance(each, ScanError)])

    @property
    def exit_status(self) -> ExitStatus:
        if self.errors:
            return ExitStatus.BAD_INPUT
        if any(file.findings or (file.run and file.run.failed) for file in self.files):
            return ExitStatus.FAILED
        # A checkpoint often lies beside its export, and only the export can be run.
        runs = [file.run for file in self.files if file.run and file.format in RUNNABLE]
        all_run = not any(run.not_run for run in runs) if runs else not any(file.run for file in self.files)
        return ExitStatus.OK if all_run and all(file.complete for file in self.files) else ExitStatus.UNKNOWN


def scan_each(
    paths: Iterable[Path], *, run: bool = False, inputs: Path | None = None
) -> Iterator[FileScan | ScanError]:
    """Yield each model's scan once, as soon as it has been read. `inputs` imply `run`."""
    seen = set()
    for given in paths:
        models = list(model_files(given)) if os.path.isdir(given) else [given]  # noqa: PTH112 (Path's can raise)
        if not models:
            yield ScanError(str(given), f"{given}: there is no model in this folder ({SUFFIXES})")
        for path in models:
            if path.absolute() not in seen:
                seen.add(path.absolute())
                try:
                    scan = scan_file(path)
                    yield replace(scan, run=run_model(path, scan.format, inputs)) if run or inputs else scan
                except BadInput as error:
                    yield ScanError(str(path), str(error))
