"""Replays 14 nights of the real index on the main table, and compares the last with a full run. It can be resumed.

python benchmarks/nights.py FOLDER [--full-run COMMIT]

The last night is that of the table's cutoff. With --full-run, the table and its accepted results are that commit's,
and stand for the full run. All of them must have been measured at its cutoff.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
import tomllib
from datetime import date, timedelta
from pathlib import Path

import tomlkit
from measuring import CROSSPIN

from crosspin.cell.sandbox.system import adopt_orphans
from crosspin.results.compare import compare
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).resolve().parent.parent
NIGHTS = 14
MATRIX, ACCEPTED = "matrix/coreml.toml", "reports/accepted/linux-x86_64/coreml.jsonl"


def copy_from(commit, path, folder):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(subprocess.check_output(["git", "show", f"{commit}:{path}"], cwd=ROOT))


def start_project(folder, commit, day):
    if not (folder / MATRIX).exists():
        copy_from(commit, MATRIX, folder)
        document = tomlkit.parse((folder / MATRIX).read_text())
        document["cutoff"] = day
        (folder / MATRIX).write_text(document.as_string())


def processor_time():
    """Sum the time of all that this process has started. A warm process ends as an orphan, so those are waited for."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    times = os.times()
    return times.children_user + times.children_system


def night(folder, day):
    """Run one night, unless it has been run. Its cost is processor time, which other work changes least."""
    record = folder / f"{day}.json"
    if not record.exists():
        command = [*CROSSPIN, "nightly", f"--cutoff={day}", "--accept", "--audit=0", "--json"]
        variables = os.environ | {"CROSSPIN_CACHE": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
        began, before = time.monotonic(), processor_time()
        done = subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"The night of {day} ended with status {done.returncode}: {done.stdout[-500:]}")
        spent = processor_time() - before
        record.write_text(json.dumps(json.loads(done.stdout) | {"wall": time.monotonic() - began, "processor": spent}))
    found = json.loads(record.read_text())
    print(
        f"{day}: {len(found['ran']):,} cells ran, {found['waiting']:,} wait, {len(found['changes']):,} changes; "
        f"{found['processor']:,.0f} s of processor time, {found['wall']:,.0f} s in all",
        flush=True,
    )
    return found


def missed(replayed, full):
    """List the cells whose outcome in the full run is not the one that the nights have left."""
    ours, theirs = open_workspace(replayed).store, open_workspace(full).store.accepted("coreml")
    known = ours.accepted("coreml") | {result.name: result for result in ours.all_latest()}
    print(f"The full run has {len(theirs):,} cells, and the nights lack {len(theirs.keys() - known.keys())} of them.")
    return [change for name, result in theirs.items() if (change := compare(known.get(name), result))]


def main(folder, commit):
    adopt_orphans()
    replayed, full = folder / "replayed", folder / "full"
    table = subprocess.check_output(["git", "show", f"{commit or 'HEAD'}:{MATRIX}"], cwd=ROOT, text=True)
    last = date.fromisoformat(str(tomllib.loads(table)["cutoff"])[:10])
    days = [last - timedelta(days=back) for back in range(NIGHTS, -1, -1)]
    start_project(replayed, commit or "HEAD", days[0])
    whole, *nights = [night(replayed, day) for day in days]
    cells = sum(len(found["ran"]) for found in nights) / NIGHTS / len(whole["ran"])
    cost = sum(found["processor"] for found in nights) / NIGHTS / whole["processor"]
    print(
        f"Against the full run of {days[0]}, the mean night runs {cells:.1%} of the cells, in {cost:.1%} of the time."
    )
    start_project(full, commit or "HEAD", last)
    if commit:
        copy_from(commit, ACCEPTED, full)
    else:
        night(full, last)
    changes = missed(replayed, full)
    print(f"The nights missed {len(changes)} changes.", *changes, sep="\n")
    return 1 if changes else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full-run", metavar="COMMIT")
    arguments = parser.parse_args()
    sys.exit(main(arguments.folder.resolve(), arguments.full_run))
