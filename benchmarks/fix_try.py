"""Times one try of `crosspin fix` in an environment with torch, against a new one from uv. See docs/fix.md.

python benchmarks/fix_try.py [overlay | copy]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

from crosspin.engine.sandbox import SandboxOptions
from crosspin.search.protocol import Candidate
from crosspin.utils.progress import silent
from crosspin.workflows.trials import Command, open_workbench

PINS = ("torch==2.7.1", "transformers==4.44.2")
TRIED = ("4.44.0", "4.43.4", "4.43.1", "4.42.4", "4.41.2")


def uv(*arguments):
    return subprocess.run([find_uv_bin(), *arguments], check=True, capture_output=True, text=True).stdout


def timed(function, *arguments, **options):
    began = time.monotonic()
    function(*arguments, **options)
    return time.monotonic() - began


def install(environment, lock):
    uv("venv", f"--python={sys.executable}", environment)
    uv("pip", "sync", f"--python={environment}", lock)


def main(folder, sandbox=None):
    (folder / "project").mkdir()
    uv("venv", f"--python={sys.executable}", folder / "own")
    uv("pip", "install", f"--python={folder / 'own'}", *PINS)
    with open_workbench(folder / "project", str(folder / "own"), SandboxOptions(sandbox), silent) as bench:
        trials, command = bench.trials(bench.environment()), Command(["python", "-c", "pass"])
        with trials.driver(command) as driver:

            def attempt(version, *, afresh):
                asked = {"transformers": version}
                task = trials.task(command, Candidate(asked, trials.planner.changes(asked), afresh=afresh))
                (result,) = driver.run([task])
                assert result.status == "pass"
                pins = (f"{package}=={each}" for package, each in result.versions.items())
                (folder / "lock.txt").write_text("\n".join(pins))

            for version in TRIED:  # the downloads. The driver would recall a try that it has made in the same way.
                attempt(version, afresh=True)
            ours, theirs, bare = [], [], []
            for version in TRIED:
                ours.append(timed(attempt, version, afresh=False))
                theirs.append(timed(install, folder / "new", folder / "lock.txt"))
                bare.append(timed(uv, "pip", "install", f"--python={folder / 'new'}", PINS[1]))
                bare[-1] += timed(subprocess.run, [folder / "new/bin/python", "-c", "pass"], check=True)
                shutil.rmtree(folder / "new")
    print(f"One try: {statistics.median(ours):.2f} s\nuv venv and uv pip sync: {statistics.median(theirs):.2f} s")
    print(f"uv pip install of one such release in place, and the command: {statistics.median(bare):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
