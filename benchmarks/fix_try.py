"""Times one try of `crosspin fix` in an environment with torch, against a new one from uv. See docs/speed.md.

python benchmarks/fix_try.py
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crosspin.engine.environments.worker import Command, CommandWorker
from crosspin.workflows.command.copies import open_copies
from uv import find_uv_bin

from crosspin.utils.progress import silent

PINS = ("torch==2.7.1", "transformers==4.44.2")
TRIED = ("4.44.0", "4.43.4", "4.43.1", "4.42.4", "4.41.2")


def uv(*arguments):
    return subprocess.run([find_uv_bin(), *arguments], check=True, capture_output=True, text=True).stdout


def timed(function, *arguments):
    began = time.monotonic()
    function(*arguments)
    return time.monotonic() - began


def install(environment, lock):
    uv("venv", f"--python={sys.executable}", environment)
    uv("pip", "sync", f"--python={environment}", lock)


def main(folder):
    (folder / "project").mkdir()
    uv("venv", f"--python={sys.executable}", folder / "own")
    uv("pip", "install", f"--python={folder / 'own'}", *PINS)
    with open_copies(folder / "project", silent) as copies:
        environment = copies.environment(str(folder / "own"))
        planner, command = copies.planner(environment), Command(["python", "-c", "pass"])
        worker = CommandWorker(command, environment, copies.snapshot(), copies.work / "worker", copies.index.uv)
        print(f"The first run, which copies the environment: {timed(worker.run, {}):.2f} s")

        def attempt(version):
            assert worker.run(planner.changes({"transformers": version})).passed

        for version in TRIED:  # the downloads
            attempt(version)
        ours, theirs = [], []
        for version in TRIED:
            ours.append(timed(attempt, version))
            (folder / "lock.txt").write_text(uv("pip", "freeze", f"--python={copies.work / 'worker/env'}"))
            theirs.append(timed(install, folder / "new", folder / "lock.txt"))
            shutil.rmtree(folder / "new")
    print(f"One try: {statistics.median(ours):.2f} s\nuv venv and uv pip sync: {statistics.median(theirs):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
