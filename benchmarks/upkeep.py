"""Times what follows the first run: a night on which nothing changed, and the commands at ten times the cells.

python benchmarks/upkeep.py [night] [scale]
"""

import json
import shutil
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from measuring import CROSSPIN, measure
from msgspec.structs import replace
from packaging.version import Version

from crosspin.utils.cutoffs import instant
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parent.parent
MAJORS = 2  # transformers 4 and 5
ROUNDS = 3  # single runs of one command differ by 40%


def copy_project(folder):
    shutil.copytree(ROOT / "matrix", folder / "matrix", ignore=lambda _, names: [n for n in names if not is_main(n)])
    shutil.copytree(ROOT / "reports/accepted", folder / "reports/accepted")
    return open_workspace(folder)


def is_main(name):
    return name.startswith(("coreml.", "locks"))


def night(folder):
    """One second past the cutoff, so that the index is asked about every package and has nothing new."""
    cutoff = copy_project(folder).matrices.by_name["coreml"].file.cutoff
    later = instant(datetime.fromisoformat(cutoff) + timedelta(seconds=1))
    measured = measure([*CROSSPIN, "nightly", "--audit=0", f"--cutoff={later}", "--json"], folder, out=folder / "out")
    found = json.loads((folder / "out").read_text())
    print(f"An unchanged night: {measured.seconds:.1f} s; {found['resolved']} resolved, {len(found['ran'])} ran")


def scale(folder, times):
    """Made-up cells: the real results again, under higher majors of transformers."""
    workspace = copy_project(folder)
    locks, results = workspace.matrices.locks.read("coreml"), list(workspace.store.accepted("coreml").values())
    releases = dict(locks.releases["transformers"])
    for copy in range(1, times):
        locks.releases["transformers"] |= {
            raised(version, copy): time for version, time in releases.items() if Version(version) >= Version("4.30")
        }
    workspace.matrices.locks.write("coreml", locks)
    made_up = [moved(result, copy) for copy in range(1, times) for result in results]
    copies = current([*results, *made_up], open_workspace(folder))
    workspace.store.accept(copies)
    for result in copies:
        workspace.store.save(result)
    (folder / "freeze.txt").write_text("transformers==4.44.2\ndiffusers==0.28.2\n")
    for command in ("list", "check freeze.txt", "diff", "report"):
        runs = [measure([*CROSSPIN, *command.split()], folder, interval=0.05) for _ in range(ROUNDS)]
        seconds, memory = min(run.seconds for run in runs), max(run.memory for run in runs)
        print(f"{len(copies):,} cells, {command}: {seconds:.2f} s, {memory / 1e6:,.0f} MB")


def raised(version, copy):
    major, _, rest = version.partition(".")
    return f"{int(major) + 6 + MAJORS * copy}.{rest}"  # from 10 on, a name spells its minor with a dot


def moved(result, copy):
    version = {"transformers": raised(result.axes["transformers"], copy)}
    first, _, rest = result.name.partition("-")
    short = version["transformers"] if "." in first else version["transformers"].rpartition(".")[0]
    return replace(result, name=f"tf{short}-{rest}", axes=result.axes | version, versions=result.versions | version)


def current(results, workspace):
    """`diff` skips stale results, so each gets its new cell's request, and those that are still stale are left out."""
    asked = [replace(result, request=workspace.matrices.cell_of(result).request.key) for result in results]
    return [result for result in workspace.staleness.mark(asked) if not result.stale]


if __name__ == "__main__":
    parts = sys.argv[1:] or ["night", "scale"]
    with tempfile.TemporaryDirectory() as scratch:
        if "night" in parts:
            night(Path(scratch, "night"))
        for times in (1, 10) if "scale" in parts else ():
            scale(Path(scratch, f"times{times}"), times)
