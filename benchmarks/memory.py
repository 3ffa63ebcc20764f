"""Runs tables on two workers with an empty cache, and prints each one's peak memory. See docs/speed.md.

python benchmarks/memory.py MATRIX...
"""

import sys
import tempfile
from pathlib import Path

from measuring import CROSSPIN, measure

ROOT = Path(__file__).parent.parent

if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as cache:
            command = [*CROSSPIN, "run", f"--matrix={name}", "--workers=2"]
            print(f"{name}: {measure(command, ROOT, cache=Path(cache), interval=0.5)}", flush=True)
