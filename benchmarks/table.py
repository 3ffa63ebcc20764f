"""Times the main table against plain tox. Linux only. docs/speed.md has the method.

python benchmarks/table.py [block] [reuse] [whole]
"""

import json
import sys
import tempfile
from pathlib import Path

from measuring import CROSSPIN, measure

from crosspin.matrix.catalogue import CELL_SIDE
from crosspin.project import Project
from crosspin.running.events import add_up, read_events, settled

ROOT = Path(__file__).parent.parent
TRANSFORMERS = ("448", "449", "450", "451", "452", "453")
DIFFUSERS = ("029", "030", "031", "032", "033", "034")


def cells(size):
    return [f"tf{one}-diffusers{other}" for one in TRANSFORMERS[:size] for other in DIFFUSERS[:size]]


def run_crosspin(*arguments):
    """With an empty cache: no stored step, and no bytecode."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out.json")
        measured = measure([*CROSSPIN, "run", "--json", *arguments], ROOT, out=out, cache=Path(scratch, "cache"))
        results = json.loads(out.read_text() or sys.exit("crosspin printed no results"))["cells"]
    return measured, {cell["name"]: [each["status"] for each in cell["results"]] for cell in results}


def run_plain_tox(names):
    """The same probes under plain pytest. Their files are scanned afterwards, off the clock."""
    project = Project(ROOT)
    chosen = [project.cell(name) for name in names]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sections = [_environment(cell, folder / cell.name) for cell in chosen]
        (folder / "tox.ini").write_text("\n".join([f"[tox]\nenv_list = {', '.join(names)}", *sections]))
        measured = measure([sys.executable, "-m", "tox", "run-parallel", "--parallel=auto"], folder)
        return measured, {
            cell.name: [
                add_up(spec, settled(read_events(folder / cell.name / spec.id), [])).status for spec in cell.probes
            ]
            for cell in chosen
        }


def _environment(cell, folder):
    tasks = [
        {
            "id": spec.id,
            "test": str(CELL_SIDE / spec.test),
            "folder": str(folder / spec.id),
            "model": None,
            "options": {},
        }
        for spec in cell.probes
    ]
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps({"tasks": tasks, "reuse": None}))
    files = " ".join(dict.fromkeys(task["test"].partition("::")[0] for task in tasks))
    deps = "\n    ".join([*cell.request.pins, *cell.request.toolchain, "pytest"])
    return f"""
[testenv:{cell.name}]
base_python = python{cell.request.python}
package = skip
deps = {deps}
pass_env = SSL_*, UV_*
set_env = CROSSPIN_JOB = {folder}/job.json
    PYTHONPATH = {CELL_SIDE.parent.parent}
    UV_EXCLUDE_NEWER = {cell.request.cutoff}
    OMP_NUM_THREADS = 1
commands = - pytest -q --tb=no -p crosspin.cell.plugin -p no:cacheprovider -c tox.ini --rootdir={CELL_SIDE} {files}
"""


def compare(title, slow, fast):
    (slow_time, slow_outcomes), (fast_time, fast_outcomes) = slow, fast
    print(f"{title}: {slow_time}\n  crosspin: {fast_time}\n  {slow_time.seconds / fast_time.seconds:.1f} times faster")
    if slow_outcomes != fast_outcomes:
        sys.exit(
            f"The outcomes differ: {[name for name in slow_outcomes if slow_outcomes[name] != fast_outcomes[name]]}"
        )
    print("  with the same outcomes", flush=True)


def main(parts):
    baseline = None
    if "block" in parts:
        plain = run_plain_tox(cells(6))
        baseline = plain[0].seconds / 36
        compare("6x6, plain tox", plain, run_crosspin(*cells(6)))
    if "reuse" in parts:
        compare("4x4, --no-reuse", run_crosspin("--no-reuse", *cells(4)), run_crosspin(*cells(4)))
    if "whole" in parts:
        measured, outcomes = run_crosspin("--matrix=coreml", "--no-search")
        each = measured.seconds / sum(map(bool, outcomes.values()))
        print(f"The whole table, {sum(map(bool, outcomes.values()))} cells that resolve: {measured}, {each:.2f} s each")
        if baseline:
            print(f"  {baseline / each:.1f} times faster than plain tox")


if __name__ == "__main__":
    main(sys.argv[1:] or ["block", "reuse", "whole"])
