"""Times the commands that answer at once, against importing numpy. docs/speed.md has the method.

python benchmarks/start_up.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import CROSSPIN

ROUNDS = 9
FREEZE = "transformers==4.39.3\npeft==0.14.0\ntorch==2.2.2\nnumpy==1.26.4\n"
TRACEBACK = """\
  File "site-packages/datasets/features/features.py", line 634, in <module>
AttributeError: module 'pyarrow' has no attribute 'PyExtensionType'
"""
COMMANDS = {
    "import numpy": [sys.executable, "-c", "import numpy"],
    "--help": [*CROSSPIN, "--help"],
    "check": [*CROSSPIN, "check", "freeze.txt"],
    "explain": [*CROSSPIN, "explain", "error.log"],
    "scan": [*CROSSPIN, "scan", "weights.npy"],
}


def seconds(command, folder):
    began = time.monotonic()
    done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL)
    if done.returncode not in (0, 1):
        sys.exit(f"{command} ended with status {done.returncode}")
    return time.monotonic() - began


def main(folder):
    (folder / "freeze.txt").write_text(FREEZE)
    (folder / "error.log").write_text(TRACEBACK)
    np.save(folder / "weights.npy", np.ones(1000, np.float16))
    rounds = [{name: seconds(command, folder) for name, command in COMMANDS.items()} for _ in range(ROUNDS)]
    best = {name: min(each[name] for each in rounds) for name in COMMANDS}
    for name, each in best.items():
        print(f"{name}: {each:.2f} s, {each / best['import numpy']:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
