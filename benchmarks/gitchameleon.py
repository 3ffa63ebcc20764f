"""Runs `crosspin fix` on the problems of GitChameleon that fail on today's releases. docs/fix.md has the method.

python benchmarks/gitchameleon.py DATASET.jsonl RESULTS.jsonl [ID]...

A second start skips the problems that RESULTS.jsonl has.
"""

import collections
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import CROSSPIN
from uv import find_uv_bin

from crosspin.engine.environments.locked import interpreter

LEFT_OUT = re.compile(r"torch|lightning|nltk\.download|librosa\.(util\.)?ex(ample)?\w*\(|https?://|fetch_")
COMMAND = ["python", "problem.py"]


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def script_of(problem):
    return f"{problem['starting_code']}{problem['solution']}\n{problem['test']}\n"


def environment_for(problem, folder):
    """Install the newest release of a problem's library, and of what else it lists. Problems share environments."""
    packages = sorted({problem["library"], *re.findall(r"([\w.-]+)==", problem["additional_dependencies"] or "")})
    environment = folder / "+".join(packages)
    if not environment.exists():
        uv = [find_uv_bin(), "--quiet"]
        subprocess.run([*uv, "venv", f"--python={interpreter('3.11')}", environment], check=True)
        subprocess.run([*uv, "pip", "install", f"--python={environment}", *packages], check=True)
    return environment


def solve(problem, environment):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, COMMAND[1]).write_text(script_of(problem), encoding="utf-8")
        began = time.monotonic()
        command = [*CROSSPIN, "fix", f"--python={environment}", "--json", "--timeout=120", "--", *COMMAND]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "Agg"}
        )
    report = json.loads(done.stdout or "{}")
    about = {"id": problem["example_id"], "library": problem["library"], "seconds": time.monotonic() - began}
    return {"status": "failed", "runs": 0, "fixes": [], "log": done.stderr} | report | about


def main(dataset, results, ids):
    done = {result["id"] for result in read_lines(results)}
    with tempfile.TemporaryDirectory() as folder:
        for problem in read_lines(dataset):
            number, text = problem["example_id"], f"{problem['library']} {script_of(problem)}"
            if int(number) % 2 or LEFT_OUT.search(text) or number in done or (ids and number not in ids):
                continue
            result = solve(problem, environment_for(problem, Path(folder)))
            with results.open("a", encoding="utf-8") as file:
                print(json.dumps(result), file=file)
            changes = [f"{name} {to['to']}" for fix in result["fixes"][:1] for name, to in fix["changes"].items()]
            print(number, problem["library"], result["status"], f"{result['seconds']:.0f} s", *changes, flush=True)
    failing = [result for result in read_lines(results) if result["status"] != "passes"]
    print(f"{len(read_lines(results))} problems, of which {len(failing)} fail:")
    print(dict(collections.Counter(result["status"] for result in failing)))
    print(f"A median of {statistics.median([result['runs'] for result in failing] or [0])} runs")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
