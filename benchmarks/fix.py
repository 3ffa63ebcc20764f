"""Runs `crosspin fix` on each breakage in a folder, and prints its runs and seconds. docs/fix.md has the method.

python benchmarks/fix.py FOLDER [CASE]...

A case is a folder with `pins.txt` and `repro.py`. The pins in its `without-dependencies.txt` go in with --no-deps.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import CROSSPIN
from uv import find_uv_bin


def install(case, environment):
    uv = [find_uv_bin(), "--quiet"]
    subprocess.run([*uv, "venv", "--python=3.11", environment], check=True)
    for name, options in {"pins.txt": [], "without-dependencies.txt": ["--no-deps"]}.items():
        if (case / name).exists():
            subprocess.run([*uv, "pip", "install", f"--python={environment}", "-r", case / name, *options], check=True)


def solve(case):
    with tempfile.TemporaryDirectory() as environment:
        install(case, environment)
        began = time.monotonic()
        command = [*CROSSPIN, "fix", f"--python={environment}", "--json", "--", "python", "repro.py"]
        done = subprocess.run(command, cwd=case, stdout=subprocess.PIPE)
        return json.loads(done.stdout or '{"status": "failed", "runs": 0, "fixes": []}'), time.monotonic() - began


def main(folder, *names):
    cases = [Path(folder, name) for name in names] or sorted(path.parent for path in Path(folder).glob("*/pins.txt"))
    reports = []
    for case in cases:
        report, seconds = solve(case.resolve())
        reports.append(report)
        fixes = [" and ".join(f"{name} {to['to']}" for name, to in fix["changes"].items()) for fix in report["fixes"]]
        print(
            f"| {case.name} | {report['runs']} | {seconds:.0f} | {', or '.join(fixes) or report['status']} |",
            flush=True,
        )
    fixed = [report["runs"] for report in reports if report["status"] == "fixed"]
    print(f"Fixed {len(fixed)} of {len(cases)}, in a median of {statistics.median(fixed or [0])} runs")
    return 0 if len(fixed) == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
