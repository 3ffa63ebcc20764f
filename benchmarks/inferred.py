"""Runs a random sample of the cells that the shipped tables only infer. docs/speed.md has the method.

python benchmarks/inferred.py SEED [CELLS]
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

from crosspin import api
from crosspin.workflows.report import tables_of
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parent.parent


def main(seed, size=30):
    inferred = [cell for table in tables_of(open_workspace(ROOT)) for cell in table.inferred]
    sample = {cell.name: cell for cell in random.Random(seed).sample(inferred, size)}
    with tempfile.TemporaryDirectory() as scratch:  # so that the results are stored elsewhere
        shutil.copytree(ROOT / "matrix", Path(scratch, "matrix"))
        fresh = api.run(list(sample), reuse=False, root=scratch).cells
    for cell in fresh:
        print(f"{cell.name}: inferred {sample[cell.name].status}, measured {cell.status} {cell.reason[:160]}")
    right = sum(cell.status == sample[cell.name].status for cell in fresh)
    print(f"{right} of {size} agree, drawn from {len(inferred):,}")
    return 0 if right == size else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
