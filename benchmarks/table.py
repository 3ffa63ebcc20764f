"""Times a table, and the other ways to run it. Linux only. docs/speed.md has the method.

python benchmarks/table.py [--matrix NAME] [--stride N | --cell NAME...] [tox] [sweep] [audit] [COMMIT]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import CROSSPIN, measure
from plain_tox import run_plain_tox

from crosspin.engine.environments.locked import LockedEnvironment
from crosspin.engine.pool import cores
from crosspin.locking.model import Lock
from crosspin.results.bundle import read_bundle
from crosspin.results.compare import probe_outcome
from crosspin.results.verdict import judge
from crosspin.utils.cache import work_folder
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).resolve().parent.parent
TOX_CELLS, AUDITED_CELLS = 20, 40


def warm_downloads(workspace, chosen):
    """Installs every locked release once, so that no timed run waits for a download."""
    seen = set()
    with work_folder() as work:
        environment = LockedEnvironment(work / "env", workspace.matrices.index.uv, observer="")
        for cell in chosen:
            lock = workspace.matrices.stored_lock(cell)
            if isinstance(lock, Lock) and not seen.issuperset(lock.versions.items()):
                environment.install(cell, lock, afresh=False)
                seen.update(lock.versions.items())


def run_table(project, chosen, source=ROOT):
    """With an empty cache: no stored step, and no bytecode."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out.json")
        command = ["env", f"PYTHONPATH={source / 'src'}", *CROSSPIN, "run", "--json", "--no-search", *chosen]
        measured = measure(command, project, out=out, cache=Path(scratch, "cache"))
        return measured, {cell.name: cell for cell in read_bundle(out).cells}


def outcome(status, probes):
    """A tuple for the cell and one for each probe, each starting with a status."""
    return [(status,), *map(probe_outcome, probes)]


def outcomes(results):
    return {cell.name: outcome(cell.status, cell.results) for cell in results}


def agree(expected, found):
    """A cell that could not be measured ends early, and would flatter the time."""
    wrong = [name for name, each in expected.items() if each != found.get(name) or "unknown" in [s for s, *_ in each]]
    print(f"  the outcomes differ or are unknown: {wrong}" if wrong else "  with the same outcomes", flush=True)
    return not wrong


def print_shares(results):
    probes = [probe for cell in results for probe in cell.results]
    converting = [probe for probe in probes if probe.step and not probe.reused_from]
    total, in_probes, in_steps = (sum(each.duration for each in part) for part in (results, probes, converting))
    print(f"  {(in_probes - in_steps) / total:.0%} in probes that convert nothing, {1 - in_probes / total:.0%} outside")
    steps = len({probe.step for probe in converting})
    print(f"  {in_steps / total:.0%} in the {len(converting)} probes that measure {steps} distinct steps")
    print(f"  {sum(probe.reused_whole for probe in probes):,} of {len(probes):,} probes were reused whole")


def against_tox(workspace, seconds, ran):
    """The middle cell of each equal stretch of the table, sorted by status, so that the sample has the table's mix."""
    ordered = sorted(ran, key=lambda cell: cell.status)
    sample = [ordered[len(ordered) * (2 * part + 1) // (2 * TOX_CELLS)] for part in range(TOX_CELLS)]
    measured, probes = run_plain_tox([workspace.matrices.cell(cell.name) for cell in sample])
    each = measured.seconds / len(sample)
    print(f"Plain tox on {dict(Counter(cell.status for cell in sample))}: {measured}")
    print(f"  {each:.1f} s a cell, so crosspin is {each * len(ran) / seconds:.1f} times faster")
    return agree(outcomes(sample), {name: outcome(judge(each).status, each) for name, each in probes.items()})


def audit(ran):
    """Run cells that reused a probe again, with no reuse. They come from equal stretches of the table."""
    reusing = [cell.name for cell in ran if any(probe.reused_whole for probe in cell.results)]
    sample = dict.fromkeys(reusing[len(reusing) * part // AUDITED_CELLS] for part in range(AUDITED_CELLS))
    return subprocess.run([*CROSSPIN, "audit", *sample], cwd=ROOT, check=False).returncode == 0


def by_sweep(seconds, results):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "matrix", Path(scratch, "matrix"))
        matrix = Path(scratch, "matrix/coreml.toml")
        matrix.write_text(f'sweep = "boundaries"\n{matrix.read_text()}')
        measured, swept = run_table(Path(scratch), ["--matrix=coreml"])
    inferred = [cell for cell in swept.values() if cell.inferred_from]
    wrong = [cell for cell in inferred if cell.status != results[cell.name].status]
    passes = sum(cell.status == "pass" for cell in wrong)
    print(f"By sweep: {measured}\n  {seconds / measured.seconds:.1f} times faster")
    print(f"  {len(wrong)} of {len(inferred):,} inferred cells are wrong, {passes} of them said to pass")
    return agree(outcomes(cell for cell in swept.values() if not cell.inferred_from), outcomes(results.values()))


def against_commit(commit, chosen, seconds, results):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "archive", f"--output={scratch}/files.tar", commit], cwd=ROOT, check=True)
        subprocess.run(["tar", "-xf", "files.tar"], cwd=scratch, check=True)
        measured, other = run_table(Path(scratch), chosen, Path(scratch))
    print(f"At {commit}: {measured}\n  this checkout is {measured.seconds / seconds:.2f} times as fast")
    print_shares([cell for cell in other.values() if cell.results])
    return agree(outcomes(other.values()), outcomes(results.values()))


def every_nth_row(matrices, matrix, stride):
    cells = matrices.cells(matrices.by_name[matrix])
    row_of = {cell.name: next(iter(cell.axes.values())) for cell in cells}
    rows = list(dict.fromkeys(row_of.values()))[::stride]
    return [name for name, row in row_of.items() if row in rows]


def main(matrix, stride, names, parts):
    workspace = open_workspace(ROOT)
    names = every_nth_row(workspace.matrices, matrix, stride) if stride else names
    matrices, chosen = workspace.matrices, names or [f"--matrix={matrix}"]
    warm_downloads(workspace, list(map(matrices.cell, names)) or matrices.cells(matrices.by_name[matrix]))
    print(f"{cores()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    measured, results = run_table(ROOT, chosen)
    ran = [cell for cell in results.values() if cell.results]
    print(f"This checkout: {measured}\n  {measured.seconds / len(ran):.2f} s for each of {len(ran):,} cells that run")
    print_shares(ran)
    accepted = {name: workspace.store.accepted(name) for name in {cell.matrix for cell in results.values()}}
    expected = (accepted[cell.matrix][cell.name] for cell in results.values())
    agreed = [agree(outcomes(expected), outcomes(results.values()))]
    for part in parts:
        if part == "tox":
            agreed.append(against_tox(workspace, measured.seconds, ran))
        elif part == "sweep":
            agreed.append(by_sweep(measured.seconds, results))
        elif part == "audit":
            agreed.append(audit(ran))
        else:
            agreed.append(against_commit(part, chosen, measured.seconds, results))
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrix", default="coreml")
    parser.add_argument("--stride", type=int, help="take only every Nth row")
    parser.add_argument("--cell", action="append", default=[])
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    sys.exit(main(arguments.matrix, arguments.stride, arguments.cell, arguments.parts))
