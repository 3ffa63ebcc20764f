"""Asks for recipes for real models, runs each with `uv run` in an empty folder, and scans what it leaves.

python benchmarks/recipes.py [--to FORMAT]... [MODEL...]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import CROSSPIN
from uv import find_uv_bin

MODELS = (
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilgpt2",
    "google-t5/t5-small",
    "openai/whisper-tiny",
    "microsoft/resnet-50",
)


def works(model, format, scratch):
    began, empty = time.monotonic(), scratch / "empty"
    asked = subprocess.run([*CROSSPIN, "recipe", model, "--to", format, "--json"], cwd=scratch, stdout=subprocess.PIPE)
    report, seconds = json.loads(asked.stdout), time.monotonic() - began
    print(f"{model} to {format}: {seconds:.0f} s", *report.get("attempts", [report]), sep="\n  ", flush=True)
    if asked.returncode:
        return False
    empty.mkdir()
    ran = subprocess.run([find_uv_bin(), "run", shutil.copy(report["path"], empty)], cwd=empty, capture_output=True)
    scanned = subprocess.run([*CROSSPIN, "scan", "--run", "."], cwd=empty, capture_output=True)
    distances = [check["figures"].get("distance", 0) for check in report["result"]["checks"]]
    lines = Path(report["path"]).read_text().count("\n")
    print(f"  distance {max(distances)}, float32 {report['keep_fp32']}, {lines} lines")
    print(f"  uv run: {ran.returncode} {(ran.stderr[-500:] if ran.returncode else ran.stdout[-120:]).decode().strip()}")
    print(f"  scan --run: {scanned.returncode} {scanned.stdout.decode().partition(chr(10))[0]}", flush=True)
    return not (ran.returncode or scanned.returncode)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--to", action="append")
    arguments, outcomes = parser.parse_args(), []
    for format in arguments.to or ("coreml", "onnx"):
        for model in arguments.models:
            with tempfile.TemporaryDirectory() as folder:
                outcomes.append(works(model, format, Path(folder)))
    print(f"{sum(outcomes)} of {len(outcomes)} work.")
    sys.exit(not all(outcomes))
