"""Calls uv, with the index and cache settings that the user gave it."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from crosspin.errors import Unavailable
from crosspin.locking.model import Request
from crosspin.utils.platforms import UV_TARGETS
from crosspin.utils.text import scrub, shorten

_PROGRAM = find_uv_bin()  # not in the workers' threads: before Python 3.12, sysconfig's first use is not thread-safe
TIMEOUT_SECONDS = 3600  # the last resort; UV_HTTP_TIMEOUT ends a stalled download long before
# These would change which versions a lock holds, or turn off the checking of its hashes.
_IGNORED_SETTINGS = (
    "UV_CONSTRAINT",
    "UV_EXCLUDE",
    "UV_EXCLUDE_NEWER",
    "UV_NO_VERIFY_HASHES",
    "UV_OVERRIDE",
    "UV_PRERELEASE",
    "UV_PYTHON",
    "UV_RESOLUTION",
    "UV_SYSTEM_PYTHON",
    "UV_TORCH_BACKEND",
    "VIRTUAL_ENV",
)
_SEEN_BY_BUILDS = re.compile(r"PATH|HOME|TMPDIR|LANG|NETRC|(XDG|SSL_CERT|UV(?!_PUBLISH))_\w+|\w+_PROXY", re.IGNORECASE)


class UvFailed(Unavailable):
    def __init__(self, output: str) -> None:
        self.output = output
        message = " ".join(scrub(output).split()).removeprefix("error: ") or "it was stopped"
        super().__init__(f"uv failed: {shorten(message, 500)}")


@dataclass(frozen=True)
class Uv:
    folder: Path  # where uv looks for the user's settings

    def __call__(self, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None) -> str:
        environment = {name: value for name, value in os.environ.items() if name not in _IGNORED_SETTINGS}
        if any(each.startswith("--no-binary=") for each in arguments):  # a build runs the release's own code
            environment = {name: value for name, value in environment.items() if _SEEN_BY_BUILDS.fullmatch(name)}
        environment |= {"UV_NO_WRAP": "1", "MACOSX_DEPLOYMENT_TARGET": "14.0", **(variables or {})}
        try:
            done = subprocess.run(
                [_PROGRAM, "--color=never", "--no-progress", *arguments],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd=self.folder,
                env=environment,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise UvFailed(f"no answer within {TIMEOUT_SECONDS} s") from None
        if done.returncode:
            raise UvFailed(done.stderr)
        return done.stdout


def target_options(request: Request) -> Sequence[str]:
    """The options that resolving and installing must share, so that both choose the same files."""
    options = [f"--python-platform={UV_TARGETS[request.platform]}", "--only-binary=:all:"]
    options += [f"--no-binary={package}" for package in request.from_source]
    if request.torch_backend:
        options.append(f"--torch-backend={request.torch_backend}")
    return options
