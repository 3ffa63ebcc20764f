"""Times the main table against plain tox. Linux only. docs/speed.md has the method.

python benchmarks/table.py [block] [whole] [reuse]
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import CROSSPIN, measure

from crosspin.locking.model import Lock
from crosspin.probes.literals import CELL_SIDE
from crosspin.results.bundle import read_bundle
from crosspin.results.compare import probe_outcome
from crosspin.results.verdict import judge
from crosspin.running.events import read_events, scrubbed
from crosspin.running.outcome import add_up
from crosspin.running.pool import cores
from crosspin.running.scans import Scans
from crosspin.running.virtualenv import Virtualenv
from crosspin.utils.cache import work_folder
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parent.parent
TRANSFORMERS = ("448", "449", "450", "451", "452", "453")
PYTEST_OPTIONS = f"-q --tb=no -p crosspin.cell.plugin -p no:cacheprovider -c tox.ini --rootdir={CELL_SIDE}"
DIFFUSERS = ("029", "030", "031", "032", "033", "034")


def cells(size):
    return [f"tf{one}-diffusers{other}" for one in TRANSFORMERS[:size] for other in DIFFUSERS[:size]]


def warm_downloads(workspace, chosen):
    """Installs every locked release once, so that no timed run waits for a download."""
    seen = set()
    with work_folder() as work:
        environment = Virtualenv(work / "env", workspace.matrices.index.uv)
        environment.create(chosen[0].request.python)
        for cell in chosen:
            lock = workspace.matrices.stored_lock(cell)
            if isinstance(lock, Lock) and not seen.issuperset(lock.versions.items()):
                environment.sync(cell, lock)
                environment.verify()
                seen.update(lock.versions.items())


def run_crosspin(*arguments):
    """With an empty cache: no stored step, and no bytecode."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out.json")
        measured = measure([*CROSSPIN, "run", "--json", *arguments], ROOT, out=out, cache=Path(scratch, "cache"))
        return measured, read_bundle(out).cells


def outcome(status, probes):
    """A tuple for the cell and one for each probe, each starting with a status."""
    return [(status,), *map(probe_outcome, probes)]


def outcomes(results):
    return {cell.name: outcome(cell.status, cell.results) for cell in results}


def time_crosspin(*arguments):
    measured, results = run_crosspin(*arguments)
    return measured, outcomes(results)


def run_plain_tox(workspace, names):
    """The same probes under plain pytest. Their files are scanned afterwards, off the clock."""
    chosen = [workspace.matrices.cell(name) for name in names]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sections = [_environment(cell, folder / cell.name) for cell in chosen]
        (folder / "tox.ini").write_text("\n".join([f"[tox]\nenv_list = {', '.join(names)}", *sections]))
        measured = measure([sys.executable, "-m", "tox", "run-parallel", "--parallel=auto"], folder)
        scans = Scans(folder / "scans")
        probes = {cell.name: [_result(spec, folder / cell.name, scans) for spec in cell.probes] for cell in chosen}
    return measured, {name: outcome(judge(each).status, each) for name, each in probes.items()}


def _result(spec, folder, scans):
    return add_up(spec, scrubbed(scans.expand(read_events(folder / str(spec.id))), []))


def _environment(cell, folder):
    """One pytest for each workaround, since a process runs each test once."""
    folder.mkdir()
    commands = []
    for workaround in dict.fromkeys(spec.id.workaround for spec in cell.probes):
        tasks = [
            {
                "id": str(spec.id),
                "test": str(CELL_SIDE / spec.test),
                "folder": str(folder / str(spec.id)),
                "model": None,
                "options": {},
            }
            for spec in cell.probes
            if spec.id.workaround == workaround
        ]
        job = folder / f"job{len(commands)}.json"
        job.write_text(json.dumps({"tasks": tasks, "reuse": None}))
        tests = " ".join(task["test"] for task in tasks)
        commands.append(f"- env CROSSPIN_JOB={job} pytest {PYTEST_OPTIONS} {tests}")
    commands = "\n    ".join(commands)
    deps = "\n    ".join([*cell.request.pins, *cell.request.toolchain, "pytest"])
    return f"""
[testenv:{cell.name}]
base_python = python{cell.request.python}
package = skip
deps = {deps}
pass_env = SSL_*, UV_*
allowlist_externals = env
set_env = PYTHONPATH = {CELL_SIDE.parent.parent}
    UV_EXCLUDE_NEWER = {cell.request.cutoff}
    OMP_NUM_THREADS = 1
commands = {commands}
"""


def compare(title, slow, fast):
    (slow_time, slow_outcomes), (fast_time, fast_outcomes) = slow, fast
    print(f"{title}: {slow_time}\n  crosspin: {fast_time}\n  {slow_time.seconds / fast_time.seconds:.1f} times faster")
    return agree(slow_outcomes, fast_outcomes, "with the same outcomes")


def agree(expected, found, success):
    """A cell that could not be measured ends early, and would flatter the time."""
    wrong = [name for name, each in expected.items() if each != found.get(name) or "unknown" in [s for s, *_ in each]]
    print(f"  the outcomes differ or are unknown: {wrong}" if wrong else f"  {success}", flush=True)
    return not wrong


def whole(workspace, table, baseline):
    measured, results = run_crosspin("--matrix=coreml", "--no-search")
    resolving = [cell for cell in results if cell.results]
    print(f"The whole table: {measured}")
    # Cells run side by side, so each bears the wall time in proportion to its own duration.
    scale = measured.seconds / sum(cell.duration for cell in resolving)
    for kind, chosen in (("resolve", resolving), ("end in no error", [c for c in resolving if c.status != "error"])):
        each = scale * sum(cell.duration for cell in chosen) / len(chosen)
        ratio = f", {baseline / each:.1f} times faster than plain tox's {baseline:.1f} s" if baseline else ""
        print(f"  {len(chosen):,} cells that {kind}: {each:.2f} s each{ratio}")
    print_shares(resolving)
    accepted = workspace.store.accepted("coreml")
    return agree(outcomes(accepted[cell.name] for cell in table), outcomes(results), "with the accepted outcomes")


def print_shares(results):
    probes = [probe for cell in results for probe in cell.results]
    converting = [probe for probe in probes if probe.step and not probe.reused_from]
    total, in_probes, in_steps = (sum(each.duration for each in part) for part in (results, probes, converting))
    print(f"  {(in_probes - in_steps) / total:.0%} in probes that convert nothing, {1 - in_probes / total:.0%} outside")
    steps = len({probe.step for probe in converting})
    print(f"  {in_steps / total:.0%} in the {len(converting)} probes that measure {steps} distinct steps")


def main(parts):
    workspace, baseline, agreed = open_workspace(ROOT), None, []
    table = workspace.matrices.cells(workspace.matrices.by_name["coreml"])
    warm_downloads(workspace, table if "whole" in parts else [workspace.matrices.cell(name) for name in cells(6)])
    print(f"{cores()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    if "block" in parts:
        plain = run_plain_tox(workspace, cells(6))
        baseline = plain[0].seconds / len(cells(6))
        agreed.append(compare("6x6, plain tox", plain, time_crosspin(*cells(6))))
    if "whole" in parts:
        agreed.append(whole(workspace, table, baseline))
    if "reuse" in parts:
        agreed.append(compare("4x4, --no-reuse", time_crosspin("--no-reuse", *cells(4)), time_crosspin(*cells(4))))
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["block", "whole", "reuse"]))
