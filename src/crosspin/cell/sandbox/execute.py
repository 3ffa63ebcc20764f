"""Runs a program in a sandbox. Its arguments are a file with the plan, and then the program's words."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from crosspin.cell.sandbox import enter


def main() -> None:
    folder = Path.cwd()
    enter(json.loads(Path(sys.argv[1]).read_bytes()))
    os.chdir(folder)
    os.execv(sys.argv[2], sys.argv[2:])
