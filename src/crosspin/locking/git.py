"""Finds the head of a git branch, and fetches one commit."""

import os
import subprocess
from pathlib import Path

from crosspin.errors import Unavailable
from crosspin.utils.text import first_line, scrub

_SECONDS = 600


def head_of(url: str, branch: str) -> str:
    heads = _git("ls-remote", "--", url, f"refs/heads/{branch}").split()
    if not heads:
        raise Unavailable(f"the repository has no branch {branch}")
    return heads[0]


def check_out(url: str, commit: str, folder: Path) -> None:
    """Clone with the history, from which many packages take their version."""
    _git("clone", "--quiet", "--filter=blob:none", "--no-checkout", "--", url, str(folder))
    _git("-C", str(folder), "switch", "--quiet", "--detach", "--", commit)


def _git(*arguments: str) -> str:
    variables = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True, env=variables, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"git gave no answer: {scrub(str(error))}") from None
    if done.returncode:
        raise Unavailable(f"git failed: {first_line(scrub(done.stderr))}")
    return done.stdout
