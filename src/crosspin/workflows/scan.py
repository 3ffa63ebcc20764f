"""Scans model files and folders of them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crosspin.errors import BadInput, ExitStatus
from crosspin.scan import FileScan, model_files, scan_file
from crosspin.scan.formats import SUFFIXES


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
        if any(file.findings for file in self.files):
            return ExitStatus.FAILED
        return ExitStatus.OK if all(file.complete for file in self.files) else ExitStatus.UNKNOWN


def scan_each(paths: Iterable[Path]) -> Iterator[FileScan | ScanError]:
    """Each model once, as soon as it has been read."""
    seen = set()
    for given in paths:
        models = list(model_files(given)) if os.path.isdir(given) else [given]  # noqa: PTH112 (Path's can raise)
        if not models:
            yield ScanError(str(given), f"{given}: there is no model in this folder ({SUFFIXES})")
        for path in models:
            if path.absolute() not in seen:
                seen.add(path.absolute())
                try:
                    yield scan_file(path)
                except BadInput as error:
                    yield ScanError(str(path), str(error))
