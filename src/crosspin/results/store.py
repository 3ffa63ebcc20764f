"""Results on disk.

`latest` has a file per cell, written as soon as the cell ends. `accepted` has a file per matrix and a line per cell.
Most cells share their probes' outcomes with hundreds of others, so there each outcome stands once.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import with_probes, without_false_pass
from crosspin.utils.files import check_format, digest, read_records, write_atomically, write_records
from crosspin.utils.progress import Progress, Update, silent

FORMAT = 1


class _Latest(msgspec.Struct):
    format: int
    result: CellResult


class _Cell(msgspec.Struct, tag="cell"):
    result: CellResult  # without its `results`
    outcomes: list[tuple[str, float]]  # each probe's outcome and duration


class _Outcome(msgspec.Struct, tag="outcome"):
    id: str
    result: ProbeResult


def read_results(path: Path) -> dict[str, CellResult]:
    if not path.exists():
        return {}
    records = list(read_records(path, FORMAT, _Cell | _Outcome))
    stored = {record.id: record.result for record in records if isinstance(record, _Outcome)}
    has_false_pass = any(without_false_pass(outcome) is not outcome for outcome in stored.values())
    results = {}
    try:
        for record in (record for record in records if isinstance(record, _Cell)):
            result = replace(
                record.result, results=tuple([replace(stored[id], duration=took) for id, took in record.outcomes])
            )
            results[result.name] = _opened(result) if has_false_pass else result
    except KeyError as error:
        raise BadInput(f"{path}: is damaged (the outcome {error} is missing); restore it from git") from None
    return results


def _opened(result: CellResult) -> CellResult:
    """Format 1 can hold a pass for an export that is incomplete."""
    return with_probes(result, map(without_false_pass, result.results))


def write_results(path: Path, results: Iterable[CellResult]) -> None:
    cells, outcomes = [], {}
    for result in sorted(results, key=lambda result: natural_order(result.name)):
        references = []
        for probe in result.results:
            outcome = replace(probe, duration=0.0)
            id = digest(outcome)[:12]
            outcomes[id] = outcome
            references.append((id, probe.duration))
        cells.append(_Cell(replace(result, results=()), references))
    write_records(path, FORMAT, [*cells, *(_Outcome(id, outcomes[id]) for id in sorted(outcomes))])


def natural_order(name: str) -> list[str]:
    """tf49 comes before tf410, and tf457 before tf50."""
    return [f"{part[0]}{part[1:]:0>6}" if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class Store:
    """The results of one platform under a project's `reports` folder."""

    def __init__(self, reports: Path, platform: str, progress: Progress = silent) -> None:
        self.platform, self._progress = platform, progress
        self.accepted_folder = reports / "accepted" / platform
        self.latest_folder = reports / "latest" / platform
        self._accepted: dict[str, dict[str, CellResult]] = {}

    def accepted(self, matrix: str) -> dict[str, CellResult]:
        if matrix not in self._accepted:
            self._accepted[matrix] = read_results(self.accepted_folder / f"{matrix}.jsonl")
        return self._accepted[matrix]

    def accept(self, results: Sequence[CellResult], dropped: Sequence[CellResult] = ()) -> None:
        with self._lock():
            self._accepted.clear()  # another run may have accepted since
            self.assume(results)
            for result in dropped:
                self.accepted(result.matrix).pop(result.name, None)
            for matrix in {result.matrix for result in (*results, *dropped)}:
                write_results(self.accepted_folder / f"{matrix}.jsonl", self.accepted(matrix).values())

    def assume(self, results: Iterable[CellResult]) -> None:
        """Answer as if these were accepted, and write nothing."""
        for result in results:
            self.accepted(result.matrix)[result.name] = result

    def save(self, result: CellResult) -> None:
        with self._lock():
            old = self._read_latest(result.name) if result.has_unknown else None
            if old is None or old.has_unknown:  # `unknown` never replaces a real result
                write_atomically(self._latest_path(result.name), msgspec.json.encode(_Latest(FORMAT, result)))

    def latest(self, name: str) -> CellResult | None:
        """Read a cell's last run, unless a later one with a later cutoff has been accepted, as on another machine."""
        result = self._read_latest(name)
        accepted = self.accepted(result.matrix).get(name) if result else None
        is_overtaken = result and accepted and accepted.cutoff > result.cutoff and accepted.date >= result.date
        return None if is_overtaken else result

    def _read_latest(self, name: str) -> CellResult | None:
        path = self._latest_path(name)
        try:
            content = path.read_bytes()
            check_format(path, content, FORMAT)
            return _opened(msgspec.json.decode(content, type=_Latest).result)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError):
            self._progress(Update(f"crosspin: {path} is damaged, so that cell counts as not run"))
            return None

    def all_latest(self) -> Iterator[CellResult]:
        names = sorted((path.stem for path in self.latest_folder.glob("*.json")), key=natural_order)
        return filter(None, map(self.latest, names))

    def _latest_path(self, name: str) -> Path:
        return self.latest_folder / f"{name}.json"

    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock  # slow to import, and an answer only reads

        return FileLock(self.latest_folder / ".lock")
