import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from crosspin.cell.fixture import Probe
from crosspin.cell.probes import tflite

IN_OWN_PROCESS = """
import pathlib, sys
from crosspin.cell.fixture import Probe
from crosspin.cell.probes import tflite
folder = pathlib.Path(sys.argv[1])
tflite.test_int8(Probe("tflite-int8", folder, model=folder / "model", options={"inputs": folder / "inputs.npz"}))
"""


def save(folder, *, bias=0.0, width=64, signatures=("serving_default",)):
    """A model with variables, an open batch size, two inputs of different dtypes and two outputs."""
    random = np.random.RandomState(0)
    module = tf.Module()
    module.table = tf.Variable(random.standard_normal((10, width)).astype(np.float32))
    module.kernel = tf.Variable(random.standard_normal((width, width)).astype(np.float32) / width)

    def call(speaker, mel):
        hidden = (mel + tf.gather(module.table, speaker)) @ module.kernel + bias
        return {"hidden": hidden, "gated": hidden * tf.tanh(tf.math.softplus(hidden, name="gate"))}

    specs = [tf.TensorSpec((None,), tf.int32, "speaker"), tf.TensorSpec((None, width), name="mel")]
    module.call = tf.function(call, specs, autograph=False)
    tf.saved_model.save(module, str(folder / "model"), signatures=dict.fromkeys(signatures, module.call))
    mel = random.standard_normal((10, width)).astype(np.float32)
    np.savez(folder / "inputs.npz", speaker=np.arange(10, dtype=np.int32), mel=mel)


def diagnose(folder, id="tflite-int8"):
    tflite.test_int8(Probe(id, folder, model=folder / "model", options={"inputs": str(folder / "inputs.npz")}))


def infinite_ranges(path):
    model = schema.ModelT.InitFromObj(schema.Model.GetRootAsModel(Path(path).read_bytes(), 0))
    ranges = {tensor.name.decode(): getattr(tensor.quantization, "max", None) for tensor in model.subgraphs[0].tensors}
    return [name for name, highest in ranges.items() if highest is not None and np.isinf(highest).any()]


@pytest.mark.parametrize("signatures", [("serving_default", "other"), ("speak",)])
def test_a_sound_model_is_quantized_and_each_output_compared(tmp_path, events, signatures):
    save(tmp_path, signatures=signatures)
    diagnose(tmp_path)
    checks = {check["name"]: check for check in events("check")}
    assert list(checks) == ["float32 gated", "float32 hidden", "int8 gated", "int8 hidden"]
    assert {check["status"] for check in checks.values()} == {"pass"}
    assert checks["int8 hidden"]["figures"]["relative_error"] > 1e-3  # 8 bits, not float32
    assert infinite_ranges(tmp_path / "files/calibrated.tflite") == []


def test_the_overflowing_tensor_is_handed_over_before_the_crash(tmp_path, events):
    save(tmp_path, bias=100.0)
    process = subprocess.run([sys.executable, "-c", IN_OWN_PROCESS, tmp_path], capture_output=True, text=True)
    assert process.returncode == -signal.SIGSEGV, process.stderr
    assert events("stage")[-1]["stage"] == "quantize"
    [name] = infinite_ranges(events("scan")[-1]["path"])
    assert "gate" in name


def test_the_workaround_gets_past_the_overflow(tmp_path, events):
    save(tmp_path, bias=100.0)
    diagnose(tmp_path, "tflite-int8+dynamic-range")
    statuses = {check["name"]: check["status"] for check in events("check")}
    assert statuses["dynamic-range gated"] == statuses["dynamic-range hidden"] == "pass"


def test_an_outlier_that_ruins_the_other_samples_is_inaccurate(tmp_path, events):
    save(tmp_path)
    with np.load(tmp_path / "inputs.npz") as inputs:
        arrays = dict(inputs)
    arrays["mel"][0] *= 100
    np.savez(tmp_path / "inputs.npz", **arrays)
    diagnose(tmp_path)
    assert {check["name"]: check["status"] for check in events("check")}["int8 hidden"] == "inaccurate"


def test_a_model_left_in_float32_does_not_pass(tmp_path):
    save(tmp_path, width=8)
    with pytest.raises(AssertionError, match="quantized nothing"):
        diagnose(tmp_path, "tflite-int8+dynamic-range")


def test_unfit_samples_are_told_the_signature(tmp_path):
    save(tmp_path)
    np.savez(tmp_path / "inputs.npz", np.ones((3, 2)))
    with pytest.raises(pytest.skip.Exception) as skipped:
        diagnose(tmp_path)
    assert "Expected mel: float32 (None, 64), speaker: int32 (None,)" in skipped.value.msg
    assert "Got arr_0: float64 (3, 2)" in skipped.value.msg


def test_a_model_without_samples_is_told_the_signature(tmp_path):
    save(tmp_path)
    with pytest.raises(pytest.skip.Exception, match=r"Expected mel: .*--inputs.*Got none"):
        tflite.test_int8(Probe("tflite-int8", tmp_path, model=tmp_path / "model"))


def test_samples_without_a_model_are_not_ignored(tmp_path):
    with pytest.raises(pytest.skip.Exception, match="--inputs needs --model"):
        tflite.test_int8(Probe("tflite-int8", tmp_path, options={"inputs": "inputs.npz"}))


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(pytest.skip.Exception, match="is no SavedModel"):
        tflite.test_int8(Probe("tflite-int8", tmp_path, model=tmp_path))


def test_several_signatures_need_a_default(tmp_path):
    save(tmp_path, signatures=("speak", "sing"))
    with pytest.raises(pytest.skip.Exception, match=r"\['sing', 'speak'\]"):
        diagnose(tmp_path)
