# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.7.1", "transformers==4.46.3", "onnx==1.24.0", "onnxruntime==1.32.0"]
# ///
"""Runs `crosspin scan --run` on real models, follows its advice, and checks the result with ONNX's own evaluator.

uv run benchmarks/overflows.py FOLDER        with crosspin on PATH; the models stay in FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from onnx.reference import ReferenceEvaluator
from onnxruntime.transformers.onnx_model import OnnxModel

MODELS = (
    "google-t5/t5-small",
    "google/flan-t5-small",
    "distilbert/distilgpt2",
    "sentence-transformers/all-MiniLM-L6-v2",
)
SENTENCE = "The quick brown fox jumps over the lazy dog near the river bank, and then it runs home."
NAMES = ["input_ids", "attention_mask"]


class Encoder(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        model = transformers.AutoModel.from_pretrained(name, use_cache=False)
        self.encoder = model.encoder if model.config.is_encoder_decoder else model

    def forward(self, *inputs):
        return self.encoder(**dict(zip(NAMES, inputs, strict=True)))[0]


def scan(path, *options):
    """Give the run, and the peak memory of its largest process."""
    command = ["/usr/bin/time", "--format=%M", "crosspin", "scan", "--run", "--json", path, *options]
    done = subprocess.run(command, capture_output=True, check=False)
    return json.loads(done.stdout)["files"][0]["run"], f"{int(done.stderr.split()[-1]) / 1000:.0f} MB"


def error_with(keep, path, inputs, expected):
    model = OnnxModel(onnx.load(path))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True, node_block_list=keep)
    model.topological_sort()
    model.remove_cascaded_cast_nodes()
    with np.errstate(all="ignore"):
        (actual,) = ReferenceEvaluator(model.model).run(None, {name: x.numpy() for name, x in inputs.items()})
    return np.abs(actual - expected).max() / np.abs(expected).max()


for name in MODELS:
    path, model = Path(sys.argv[1], f"{name.partition('/')[2]}.onnx"), Encoder(name).eval()
    inputs = transformers.AutoTokenizer.from_pretrained(name)(SENTENCE, return_tensors="pt")
    inputs = {key: inputs[key] for key in NAMES}
    axes = {key: {1: "tokens"} for key in NAMES}
    torch.onnx.export(model, tuple(inputs.values()), path, input_names=NAMES, dynamic_axes=axes, opset_version=17)
    run, memory = scan(path)
    first = run["first"] and (run["first"]["producer"], run["first"]["largest"])
    print(f"{name}: {path.stat().st_size / 1e6:.0f} MB, scanned in {memory}; {first}; error {run['error']:.2%}")
    if keep := run["keep_fp32"]:
        error = error_with(keep, path, inputs, model(*inputs.values()).detach().numpy())
        np.savez(path.with_suffix(".npz"), **{key: np.resize(x, (1, 640)) for key, x in inputs.items()})
        _, memory = scan(path, "--inputs", path.with_suffix(".npz"))
        print(f"  with {len(keep)} ops kept: {error:.2%}; scanned on 640 tokens in {memory}")
