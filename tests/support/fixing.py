"""Shorthands for tests of `crosspin fix`."""

import subprocess
from pathlib import Path

from uv import find_uv_bin

OLD_NAME = "def cached_download(): ..."


def fix(crosspin, *options, status=None):
    return crosspin("fix", "--json", *options, "--", "python", "script.py", status=status).json


def targets(report):
    return [{name: change["to"] for name, change in each["changes"].items()} for each in report["fixes"]]


def install_and_run(report):
    """Do as a user would: paste the first fix's command into a shell, and run the script."""
    command = f"PATH={Path(find_uv_bin()).parent}:$PATH; {report['fixes'][0]['install']} && .venv/bin/python script.py"
    subprocess.run(command, shell=True, check=True)
