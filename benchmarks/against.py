"""Times the 6x6 block with this checkout and with another commit, in turns. docs/speed.md has the method.

python benchmarks/against.py COMMIT [ROUNDS]
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import CROSSPIN, measure
from table import ROOT, agree, cells, outcomes, warm_downloads

from crosspin.results.bundle import read_bundle
from crosspin.workflows.workspace import open_workspace


def time_block(checkout, scratch):
    """With an empty cache: no stored step, and no bytecode."""
    out = scratch / "out.json"
    with tempfile.TemporaryDirectory() as cache:
        command = ["env", f"PYTHONPATH={checkout / 'src'}", *CROSSPIN, "run", "--json", *cells(6)]
        seconds = measure(command, checkout, out=out, cache=Path(cache)).seconds
    return seconds, outcomes(read_bundle(out).cells)


def main(commit, rounds="2"):
    matrices = open_workspace(ROOT).matrices
    warm_downloads(open_workspace(ROOT), [matrices.cell(name) for name in cells(6)])
    with tempfile.TemporaryDirectory() as scratch:
        other = Path(scratch, "other")
        subprocess.run(
            ["git", "archive", f"--output={scratch}/other.tar", "--prefix=other/", commit], cwd=ROOT, check=True
        )
        subprocess.run(["tar", "-xf", "other.tar"], cwd=scratch, check=True)
        times, found = {other: [], ROOT: []}, {}
        for number in range(int(rounds)):
            for checkout in (other, ROOT) if number % 2 == 0 else (ROOT, other):
                seconds, found[checkout] = time_block(checkout, Path(scratch))
                times[checkout].append(seconds)
                print(f"{commit if checkout == other else 'this checkout'}: {seconds:.1f} s", flush=True)
    print(f"This checkout takes {statistics.mean(times[ROOT]) / statistics.mean(times[other]):.2f} times as long")
    return 0 if agree(found[other], found[ROOT], "with the same outcomes") else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
