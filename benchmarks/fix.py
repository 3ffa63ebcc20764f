"""Runs `crosspin fix` on each breakage in a folder, and prints its runs and seconds. docs/fix.md has the method.

python benchmarks/fix.py [--by-hand] FOLDER [CASE]...

A case is a folder with `pins.txt` and `repro.py`. The pins in its `without-dependencies.txt` go in with --no-deps.
Its `python.txt` names another Python than 3.11.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from by_hand import fix_by_hand
from measuring import CROSSPIN
from uv import find_uv_bin

from crosspin.engine.environments.locked import interpreter


def install(case, environment):
    uv = [find_uv_bin(), "--quiet"]
    subprocess.run([*uv, "venv", f"--python={interpreter(python_of(case))}", environment], check=True)
    for name, options in {"pins.txt": [], "without-dependencies.txt": ["--no-deps"]}.items():
        if (case / name).exists():
            subprocess.run([*uv, "pip", "install", f"--python={environment}", "-r", case / name, *options], check=False)


def python_of(case):
    return (case / "python.txt").read_text().strip() if (case / "python.txt").exists() else "3.11"


def fix(case, environment):
    """With an empty cache, as `fix` remembers its runs. Pins that do not install are given as they are."""
    start = [] if any(environment.glob("lib/*/site-packages/*.dist-info")) else ["--freeze=pins.txt"]
    command = [*CROSSPIN, "fix", f"--python={environment}", *start, "--json", "--", "python", "repro.py"]
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(command, cwd=case, stdout=subprocess.PIPE, env=os.environ | {"CROSSPIN_CACHE": cache})
    return {"status": "failed", "runs": 0, "fixes": []} | json.loads(done.stdout or "{}")


def timed(method, case):
    with tempfile.TemporaryDirectory() as environment:
        install(case, environment)
        began = time.monotonic()
        return method(case.resolve(), Path(environment)), time.monotonic() - began


def find_cases(folder, *names):
    return [Path(folder, name) for name in names] or sorted(path.parent for path in Path(folder).glob("*/pins.txt"))


def compare(cases):
    """Each way runs twice, and the first time is for its downloads."""
    ours, theirs = 0, 0
    for case in cases:
        report, seconds = [timed(fix, case) for _ in range(2)][-1]
        (pin, tries), slow = [timed(fix_by_hand, case) for _ in range(2)][-1]
        print(
            f"{case.name}: {report['status']} in {seconds:.0f} s; by hand {pin}, {tries} tries, {slow:.0f} s",
            flush=True,
        )
        ours, theirs = ours + seconds, theirs + slow
    print(f"fix took {ours:.0f} s, and by hand {theirs:.0f} s: {theirs / ours:.1f} times as long")


def main(cases):
    reports = []
    for case in cases:
        report, seconds = timed(fix, case)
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
    if sys.argv[1] == "--by-hand":
        compare(find_cases(*sys.argv[2:]))
    else:
        sys.exit(main(find_cases(*sys.argv[1:])))
