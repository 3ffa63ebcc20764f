"""One matrix's locks for one platform: a line per cell, and each package's hashes once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from crosspin.errors import BadInput
from crosspin.locking.model import Listing, Lock, Releases, Request, Resolution, Unresolved
from crosspin.utils.files import read_records, write_records

FORMAT = 1


class _Cutoff(msgspec.Struct, tag="cutoff", omit_defaults=True):
    instant: str
    listings: dict[str, Listing] = {}


class _Axis(msgspec.Struct, tag="axis"):
    package: str
    releases: Releases


class _Cell(msgspec.Struct, tag="cell", omit_defaults=True):
    name: str
    request: str
    python: str
    pins: str = ""
    unresolved: Unresolved | None = None
    cutoff: str = ""  # if it is earlier than the file's, as a nightly job left the cell for later


class _Branch(msgspec.Struct, tag="branch"):
    package: str
    commit: str


class _Hashes(msgspec.Struct, tag="hashes"):
    pin: str
    python: str
    sha256: tuple[str, ...]


@dataclass
class LockFile:
    cutoff: str = ""
    releases: dict[str, Releases] = field(default_factory=dict)
    listings: dict[str, Listing] = field(default_factory=dict)  # of the packages that the unresolved cells name
    commits: dict[str, str] = field(default_factory=dict)  # by package, the head of the matrix's git branch
    _cells: dict[str, _Cell] = field(default_factory=dict)
    _hashes: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)

    def put(self, name: str, request: Request, resolution: Resolution) -> None:
        cutoff = "" if request.cutoff == self.cutoff else request.cutoff
        if isinstance(resolution, Unresolved):
            self._cells[name] = _Cell(name, request.key, request.python, unresolved=resolution, cutoff=cutoff)
            return
        pins = {f"{package}=={version}": package for package, version in sorted(resolution.versions.items())}
        self._cells[name] = _Cell(name, request.key, request.python, " ".join(pins), cutoff=cutoff)
        self._hashes |= {(pin, request.python): resolution.hashes[package] for pin, package in pins.items()}

    def get(self, name: str, request: Request) -> Resolution | None:
        """The stored answer, unless the matrix has changed since."""
        cell = self._cells.get(name)
        if cell is None or cell.request != request.key or self.cutoff_of(name) != request.cutoff:
            return None
        return self.answer(name)

    def cutoff_of(self, name: str) -> str:
        cell = self._cells.get(name)
        return cell.cutoff if cell and cell.cutoff else self.cutoff

    def answer(self, name: str) -> Resolution | None:
        """What is stored, whatever was asked."""
        cell = self._cells.get(name)
        if cell is None:
            return None
        if cell.unresolved:
            return cell.unresolved
        pins = {pin: pin.partition("==") for pin in cell.pins.split()}
        return Lock(
            versions={package: version for package, _, version in pins.values()},
            hashes={package: self._hashes[pin, cell.python] for pin, (package, _, _) in pins.items()},
        )

    def hashes(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each locked release's package and files."""
        return ((pin.partition("==")[0], hashes) for (pin, _), hashes in self._hashes.items())

    @property
    def packages(self) -> set[str]:
        return {pin.partition("==")[0] for pin, _ in self._hashes} | self.listings.keys()

    @classmethod
    def read(cls, path: Path) -> "LockFile":
        locks = cls()
        for record in read_records(path, FORMAT, _Cutoff | _Axis | _Branch | _Cell | _Hashes):
            match record:
                case _Cutoff():
                    locks.cutoff, locks.listings = record.instant, record.listings
                case _Axis():
                    locks.releases[record.package] = record.releases
                case _Branch():
                    locks.commits[record.package] = record.commit
                case _Cell():
                    locks._cells[record.name] = record
                case _Hashes():
                    locks._hashes[record.pin, record.python] = record.sha256
        for cell in locks._cells.values():
            if missing := next((pin for pin in cell.pins.split() if (pin, cell.python) not in locks._hashes), None):
                raise BadInput(f"{path}: is damaged (no hashes for {missing}); restore it from git")
        return locks

    def write(self, path: Path) -> None:
        write_records(path, FORMAT, self._records())

    def _records(self) -> Iterator[object]:
        yield _Cutoff(self.cutoff, dict(sorted(self.listings.items())))
        yield from (_Axis(package, releases) for package, releases in sorted(self.releases.items()))
        yield from (_Branch(package, commit) for package, commit in sorted(self.commits.items()))
        yield from (self._cells[name] for name in sorted(self._cells))
        yield from (_Hashes(pin, python, hashes) for (pin, python), hashes in sorted(self._hashes.items()))
