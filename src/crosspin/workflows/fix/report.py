"""What `fix` found, in the form that `--json` prints."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from crosspin.errors import ExitStatus

FixStatus = Literal["passes", "fixed", "not-found", "not-versions", "unknown"]


class VersionChange(msgspec.Struct, frozen=True, rename={"before": "from", "after": "to"}):
    before: str | None  # None: it is not installed
    after: str | None  # None: it is removed


@dataclass(frozen=True)
class Fix:
    changes: dict[str, VersionChange]
    install: str
    workarounds: list[str] = field(default_factory=list)
    breaks: list[str] = field(default_factory=list)  # the declared requirements that it violates

    def __str__(self) -> str:
        return ", ".join(_describe(name, change) for name, change in self.changes.items())


def _describe(name: str, change: VersionChange) -> str:
    if change.before == change.after:
        return f"{name} {change.after} (installed again)"
    return f"{name} {change.before or 'absent'} -> {change.after or 'absent'}"


@dataclass(frozen=True, kw_only=True)
class FixReport:
    status: FixStatus
    runs: int
    fixes: list[Fix] = field(default_factory=list)  # the smallest first; each is confirmed
    unconfirmed: list[Fix] = field(default_factory=list)  # passed once, before the search was cut short
    error: str = ""  # how the command fails as it is
    reason: str = ""
    python: str = ""  # the minor on which the first fix, or the command as it is, was run
    diff: str = ""  # what --write changed
    interrupted: bool = False

    @property
    def exit_status(self) -> ExitStatus:
        if self.status in ("passes", "fixed"):
            return ExitStatus.OK
        return ExitStatus.UNKNOWN if self.status == "unknown" else ExitStatus.FAILED
