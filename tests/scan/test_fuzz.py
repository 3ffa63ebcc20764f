"""Damaged files end in a result or in BadInput, and a file cut short is never called clean."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx.helper import make_node
from onnx.numpy_helper import from_array
from scan.coreml_models import dense, network, write_spec, write_weight
from scan.planting import INF, holding, onnx_graph, write_gguf, write_onnx, write_safetensors

from crosspin.errors import BadInput
from crosspin.scan import scan_file

EXAMPLES = int(os.environ.get("CROSSPIN_FUZZ_EXAMPLES", "100"))
PACKAGE = "m.mlpackage/Data/com.apple.CoreML"
FILES = ["m.safetensors", "m.onnx", "ranges.tflite", "trailing_nan.tflite", "m.mlmodel"]
FILES += ["m.mlpackage/Manifest.json", f"{PACKAGE}/model.mlmodel", f"{PACKAGE}/weights/weight.bin"]
FILES += ["m.npy", "m.npz", "compressed.npz", "m.gguf", "views.pt", "module.pt", "traced.pt"]
FILES += ["portable.pte", "xnnpack.pte", "inline.pte", "model.xml"]
PATCHES = st.binary(min_size=1, max_size=4) | st.sampled_from([b"\xff" * 8, b"\0" * 4, b"\xff\xff\xff\x7f"])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    shutil.copytree(Path(__file__).parent / "from_tensorflow", folder, dirs_exist_ok=True)
    shutil.copytree(Path(__file__).parent / "from_torch", folder, dirs_exist_ok=True)
    for source in ("from_executorch", "from_openvino"):
        shutil.copytree(Path(__file__).parent / source, folder, dirs_exist_ok=True)
    np.save(folder / "m.npy", holding(INF))
    np.savez(folder / "m.npz", a=holding(1), w=holding(INF))
    np.savez_compressed(folder / "compressed.npz", a=holding(1), w=holding(INF))
    write_gguf(folder / "m.gguf", a=holding(1), w=holding(INF))
    write_safetensors(folder / "m.safetensors", a=holding(1), w=holding(INF))
    branch = onnx_graph([make_node("Constant", [], ["c"], value=from_array(holding(INF)))])
    nodes = [make_node("If", ["w"], ["y"], then_branch=branch)]
    external = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    write_onnx(folder / "m.onnx", nodes, [from_array(holding(1), "w")], **external)
    builder = network()
    dense(builder, "dense", holding(INF, (4, 4)))
    write_spec(folder / "m.mlmodel", builder.spec)
    write_weight(folder / "m.mlpackage", INF)
    return folder


def scan_with(models, file, data):
    """None if the damage was refused."""
    original = (models / file).read_bytes()
    (models / file).write_bytes(data)
    try:
        with suppress(BadInput):
            return scan_file(models / Path(file).parts[0])
    finally:
        (models / file).write_bytes(original)


@pytest.mark.parametrize("file", FILES)
@settings(derandomize=True, database=None, deadline=None, max_examples=EXAMPLES)
@given(random=st.randoms(use_true_random=True), patches=st.lists(PATCHES, min_size=1, max_size=3))
def test_overwritten_bytes(models, file, random, patches):
    data = bytearray((models / file).read_bytes())
    for patch in patches:
        start = random.randrange(len(data))
        data[start : start + len(patch)] = patch
    if scan := scan_with(models, file, data):
        assert scan.complete == (not scan.unread)


@pytest.mark.parametrize("file", FILES)
def test_truncation_is_refused_or_loses_nothing(models, file):
    data = (models / file).read_bytes()
    whole = scan_with(models, file, data)
    assert whole.findings
    for length in {*range(0, len(data), 7), *range(len(data) - 40, len(data))}:
        scan = scan_with(models, file, data[:length])
        assert scan is None or (scan == whole and length > len(data) - 32), length  # only padding may go
