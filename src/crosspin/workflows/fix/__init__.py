"""Finds the smallest change of versions that makes a user's command pass, and proves it by running."""

import re
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.utils.progress import Progress
from crosspin.workflows.fix.job import FixJob
from crosspin.workflows.fix.report import FixReport
from crosspin.workflows.fix.request import FixRequest
from crosspin.workflows.trials import Command, open_workbench

__all__ = ["FixRequest", "fix"]


def fix(root: Path, request: FixRequest, progress: Progress) -> FixReport:
    if request.probes and (request.command or request.outputs or request.url):
        raise BadInput("--probe takes the place of a command, its --outputs and its --url")
    if request.write and request.freeze is not None:
        raise BadInput("--write edits a project's files, and --freeze stands in for them; give only one")
    command = None if request.probes else Command(request.command, request.outputs, request.timeout, request.url)
    version = re.fullmatch(r"(3\.\d+)(\.\d+)?", request.python or "")
    minor = version[1] if version and not (root / version[0]).exists() else ""
    with open_workbench(root, None if minor else request.python, request.sandbox, progress, request.command) as bench:
        return FixJob(bench, request, command, minor).run()
