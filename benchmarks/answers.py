"""Measures how far `crosspin check` can be trusted. docs/answers.md has the method.

python benchmarks/answers.py [hidden] [suggestions]
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import CROSSPIN

from crosspin.answers.evidence import select_evidence
from crosspin.answers.judgement import judge_environment
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pins import pins_of
from crosspin.answers.result_sets import SHIPPED, ResultSet, read_matrices
from crosspin.probes.catalogue import builtin_probe
from crosspin.probes.libraries import libraries
from crosspin.utils.platforms import BASELINE

SEEDS = range(5)
REPORTED = {"transformers": "4.34.1", "diffusers": "0.29.0", "huggingface-hub": "0.17.3"}
MATRICES = read_matrices(SHIPPED, BASELINE)


def hidden(seed):
    """Hides a tenth of the pairs, each with its cells for other hubs, and asks about those cells."""
    cells = MATRICES["coreml"]
    pairs = sorted({pair(cell) for cell in cells})
    chosen = set(random.Random(seed).sample(pairs, len(pairs) // 10))
    table = ResultSet("", {"coreml": [cell for cell in cells if pair(cell) not in chosen]})
    evidence, counts = select_evidence([table], Environment(REPORTED)), Counter()
    for cell in (each for each in cells if pair(each) in chosen):
        answer = judge_environment(evidence, Environment(pins_of(cell)), BASELINE)
        assert answer.basis != "measured", cell.name
        counts["asked"] += 1
        counts[answer.basis] += 1
        counts["inferred, right"] += answer.basis == "inferred" and answer.status == cell.status
        counts["likely works"] += answer.status == "pass"
        counts["likely works, wrong"] += answer.status == "pass" != cell.status
    return counts


def pair(cell):
    return cell.axes["transformers"], cell.axes["diffusers"]


def suggestions(folder):
    """Installs and runs what `check` suggests, resolved as of today."""
    failing = [cell for cell in MATRICES["coreml"] if cell.status != "pass"]
    asked = [REPORTED, *map(pins_of, random.Random(0).sample(failing, 20))]
    passed = 0
    for versions in asked:
        freeze = "\n".join(f"{name}=={version}" for name, version in versions.items())
        suggestion = crosspin(folder, "check", "-", stdin=freeze)["suggestion"]
        pins = [f"--pin={name}=={version}" for name, version in suggestion["pins"].items()]
        probes = [
            "+".join([id, *(each for each in suggestion["workarounds"] if each in builtin_probe(id).workarounds)])
            for id in libraries().default_probes
        ]
        (cell,) = crosspin(folder, "run", *pins, *(f"--probe={id}" for id in probes))["cells"]
        passed += cell["status"] == "pass"
        print(*list(versions.values())[:3], "->", suggestion["cell"], cell["status"], cell["reason"], flush=True)
    print(f"{passed} of {len(asked)} suggestions pass")


def crosspin(folder, *arguments, stdin=""):
    done = subprocess.run([*CROSSPIN, *arguments, "--json"], cwd=folder, input=stdin, capture_output=True, text=True)
    return json.loads(done.stdout)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["hidden", "suggestions"]
    if "hidden" in parts:
        print(dict(sum(map(hidden, SEEDS), Counter())))
    if "suggestions" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            suggestions(Path(scratch))
