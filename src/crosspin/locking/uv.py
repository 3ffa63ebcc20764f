"""Calls uv, with the index and cache settings that the user gave it."""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from uv import find_uv_bin

from crosspin.errors import Unavailable
from crosspin.locking.model import Request
from crosspin.locking.settings import Table, allowed_settings, allowed_variables
from crosspin.utils.platforms import OLDEST_MACOS, uv_target
from crosspin.utils.text import scrub, shorten

_PROGRAM = find_uv_bin()  # not in the workers' threads: before Python 3.12, sysconfig's first use is not thread-safe
TIMEOUT_SECONDS = 3600  # the last resort; UV_HTTP_TIMEOUT ends a stalled download long before
_BAD_WHEEL = re.compile(
    r"[Tt]he wheel is invalid|[Ff]ailed to install: (?s:(?!.*os error (?!2\))))|invalid package format"
    r"|does not match (?:the )?(?:given name|filename)"
)
_BAD_SOURCE = re.compile(r"[Tt]he build backend returned an error|does not appear to be a Python project")
_MACHINES_FAULT = re.compile(r"No space left|Disk quota|Cannot allocate memory|signal: 9|Failed to fetch")
_SEEN_BY_BUILDS = re.compile(
    r"PATH|HOME|TMPDIR|LANG|NETRC|(XDG|SSL_CERT|SSL_CLIENT|UV(?!_PUBLISH))_\w+|\w+_PROXY", re.IGNORECASE
)


class UvFailed(Unavailable):
    def __init__(self, output: str) -> None:
        self.output = output
        # For a bad setting uv quotes the line, in which a password need not be part of a well-formed URL.
        said = re.sub(r"(?m)^ *\d* \|.*$", "", output)
        message = " ".join(scrub(said).split()).removeprefix("error: ") or "it was stopped"
        super().__init__(f"uv failed: {shorten(message, 500)}")


class NoSolution(UvFailed):
    """No versions meet the requirements, or the index failed to give some; `proof.py` tells which."""


class NotInstallable(UvFailed):
    """A wheel arrived whole, and is itself at fault."""


class BuildFailed(NotInstallable):
    """A source release arrived whole, and does not build."""

    @property
    def release(self) -> tuple[str, str] | None:
        found = re.search(r"Failed to (?:download and )?build `([\w.-]+)==([^`]+)`", self.output)
        return (found[1], found[2]) if found else None


class TooSlow(UvFailed):
    pass


def _failure(output: str) -> UvFailed:
    if _BAD_SOURCE.search(output) and not _MACHINES_FAULT.search(output):
        return BuildFailed(output)
    if "No solution found" in output:
        return NoSolution(output)
    return NotInstallable(output) if _BAD_WHEEL.search(output) else UvFailed(output)


@dataclass(frozen=True)
class Uv:
    folder: Path  # where uv looks for the user's settings
    given_settings: Table | None = field(default=None, repr=False, compare=False)  # in place of the user's
    given_environment: Mapping[str, str] | None = field(default=None, repr=False, compare=False)

    @functools.cached_property
    def settings(self) -> Table:
        return allowed_settings(self.folder) if self.given_settings is None else self.given_settings

    @functools.cached_property
    def _settings_text(self) -> str:
        import tomlkit  # slow to import, and most users have no settings

        return tomlkit.dumps(self.settings)

    @contextlib.contextmanager
    def _settings_option(self) -> Iterator[str]:
        """Either option keeps uv from reading the user's own files."""
        if not self.settings:
            yield "--no-config"
            return
        with tempfile.TemporaryDirectory() as folder:  # private and short-lived, as a URL may hold a password
            path = Path(folder, "uv.toml")
            path.write_text(self._settings_text, encoding="utf-8")
            yield f"--config-file={path}"

    def __call__(
        self,
        *arguments: str,
        stdin: str = "",
        variables: Mapping[str, str] | None = None,
        sandbox: Sequence[str] = (),
        seconds: float = TIMEOUT_SECONDS,
    ) -> str:
        """Run uv and give its output. `sandbox` is a command to run it under."""
        environment = allowed_variables(self.given_environment or os.environ)
        if sandbox or any(each.startswith("--no-binary=") for each in arguments):  # a build runs the release's own code
            environment = {name: value for name, value in environment.items() if _SEEN_BY_BUILDS.fullmatch(name)}
        environment |= {"UV_NO_WRAP": "1", "MACOSX_DEPLOYMENT_TARGET": f"{OLDEST_MACOS}.0", **(variables or {})}
        try:
            with self._settings_option() as settings:
                done = subprocess.run(
                    [*sandbox, _PROGRAM, "--color=never", "--no-progress", settings, *arguments],
                    input=stdin,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    cwd=self.folder,
                    env=environment,
                    timeout=seconds,
                )
        except subprocess.TimeoutExpired:
            raise TooSlow(f"no answer within {seconds} s") from None
        if done.returncode:
            raise _failure(done.stderr)
        return done.stdout


def target_options(request: Request) -> Sequence[str]:
    """The options that resolving and installing must share, so that both choose the same files."""
    options = [f"--python-platform={uv_target(request.platform, request.glibc)}", "--only-binary=:all:"]
    options += [f"--no-binary={package}" for package in request.from_source]
    if request.torch_backend:
        options.append(f"--torch-backend={request.torch_backend}")
    return options
