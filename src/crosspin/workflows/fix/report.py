"""What `fix` found, in the form that `--json` prints."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.errors import ExitStatus

FixStatus = Literal["passes", "fixed", "not-found", "not-versions", "unknown"]


class VersionChange(msgspec.Struct, frozen=True, rename={"before": "from", "after": "to"}):
    before: str | None  # None: it is not installed
    after: str | None


@dataclass(frozen=True)
class Fix:
    changes: dict[str, VersionChange]
    install: str
    workarounds: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class FixReport:
    status: FixStatus
    runs: int
    fixes: list[Fix] = field(default_factory=list)  # the smallest first; each passed twice
    unconfirmed: list[Fix] = field(default_factory=list)  # passed once, before the search was cut short
    error: str = ""  # how the command fails as it is
    reason: str = ""
    interrupted: bool = False

    @property
    def exit_status(self) -> ExitStatus:
        if self.status in ("passes", "fixed"):
            return ExitStatus.OK
        return ExitStatus.UNKNOWN if self.status == "unknown" else ExitStatus.FAILED


def describe_fix(changes: Mapping[str, str], environment: UserEnvironment, python: str | None) -> Fix:
    moves = {name: VersionChange(environment.versions.get(name), version) for name, version in changes.items()}
    return Fix(moves, _install_command(changes, environment, python, ()))


def reinstall_command(versions: Mapping[str, str], environment: UserEnvironment, python: str | None) -> str:
    # With uv a damaged file is a link into its cache, which is then damaged too.
    options = ["--reinstall", "--no-cache"] if environment.installer == "uv" else ["--force-reinstall"]
    return _install_command(versions, environment, python, [*options, "--no-deps"])


def _install_command(
    versions: Mapping[str, str], environment: UserEnvironment, python: str | None, options: Sequence[str]
) -> str:
    """Write the command. With the user's `--python` the environment may not be the active one, so it is named."""
    if environment.installer == "uv":
        installer = ["uv", "pip", "install", *(["--python", python] if python else [])]
    else:
        installer = [environment.interpreter.executable, "-m", "pip", "install"] if python else ["pip", "install"]
    return shlex.join([*installer, *options, *(f"{name}=={version}" for name, version in versions.items())])
