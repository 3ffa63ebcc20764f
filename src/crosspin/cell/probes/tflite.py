"""Quantizes a SavedModel with TensorFlow Lite's converter, and runs the result."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from crosspin.cell.fixture import Probe

if TYPE_CHECKING:
    from crosspin.cell.tflite.saved_model import SavedModel

TOOLCHAIN = ["tensorflow-cpu==2.22.0"]
# These releases set no upper bound, and cannot be imported beside today's protobuf and numpy.
ADJUST = [
    {"when": "tensorflow-cpu<2.9", "pins": ["protobuf==3.20.3"]},
    {"when": "tensorflow-cpu<2.15", "pins": ["numpy<2"]},
]
PROBES = {
    "tflite-control": {
        "test": "test_control",
        "summary": "Quantize a well-behaved FastSpeech2 block to full int8, run it and compare it with TensorFlow.",
        "needs": ["tensorflow-cpu"],
    },
    "tflite-int8": {
        "test": "test_int8",
        "summary": "Quantize a FastSpeech2 block whose softplus overflows, or your SavedModel, to full int8.",
        "needs": ["tensorflow-cpu"],
        "workarounds": ["dynamic-range"],
    },
}

FLOAT32_MAX_RELATIVE_ERROR = 1e-3
BLOCK_BOUNDS = {"min_cosine": 0.999, "max_relative_error": 0.1}
OWN_MODEL_BOUNDS = {"min_cosine": 0.99, "max_relative_error": 0.25}  # rounding adds up over a real model's depth


def test_control(probe: Probe) -> None:
    _quantize(probe, _block(probe, overflow=False), BLOCK_BOUNDS)


def test_int8(probe: Probe) -> None:
    if probe.model is not None:
        _quantize(probe, _own_model(probe, probe.model), OWN_MODEL_BOUNDS)
    elif probe.options.get("inputs"):
        probe.untestable("--inputs needs --model, the SavedModel that the samples are for.")
    else:
        _quantize(probe, _block(probe, overflow=True), BLOCK_BOUNDS)


def _block(probe: Probe, *, overflow: bool) -> SavedModel:
    probe.stage("import")
    from crosspin.cell.tflite import fastspeech, saved_model

    probe.stage("build")
    fastspeech.save(probe.folder / "block", overflow=overflow)
    return saved_model.SavedModel(probe.folder / "block", fastspeech.samples())


def _own_model(probe: Probe, folder: Path) -> SavedModel:
    probe.stage("import")
    from crosspin.cell.tflite import samples, saved_model

    probe.stage("build")
    inputs = probe.options.get("inputs")
    try:
        return saved_model.SavedModel(folder, samples.read(Path(inputs)) if inputs else {})
    except samples.UnusableInput as error:
        probe.untestable(str(error))


def _quantize(probe: Probe, model: SavedModel, bounds: dict[str, float]) -> None:
    from crosspin.cell.tflite.saved_model import count_int8_tensors
    from crosspin.cell.workarounds.dynamic_range import quantize_dynamic_range

    expected = model.run()

    # Calibration stops at a NaN without naming it, so weights are scanned before that.
    probe.stage("convert")
    unquantized = _hand_over(probe, "float32", model.to_float32())
    probe.stage("run")
    _compare(
        probe, "float32", expected, model.run_converted(unquantized), max_relative_error=FLOAT32_MAX_RELATIVE_ERROR
    )

    probe.stage("quantize")
    if probe.workaround == "dynamic-range":
        label, quantized = "dynamic-range", quantize_dynamic_range(model.folder, model.signature)
    else:
        # An infinite range kills the process in the next step. This file is left behind to name the tensor.
        _hand_over(probe, "calibrated", model.to_int8(calibrate_only=True))
        label, quantized = "int8", model.to_int8()
    _hand_over(probe, label, quantized)
    assert count_int8_tensors(quantized), "The converter quantized nothing: its model holds no int8 tensor."

    probe.stage("run")
    _compare(probe, label, expected, model.run_converted(quantized), **bounds)


def _hand_over(probe: Probe, label: str, content: bytes) -> bytes:
    path = probe.folder / f"{label}.tflite"
    path.write_bytes(content)
    probe.scan(path)
    return content


def _compare(
    probe: Probe, label: str, expected: list[dict[str, Any]], actual: list[dict[str, Any]], **bounds: float
) -> None:
    from crosspin.cell.compare import compare
    from crosspin.cell.tflite.pooling import pool

    assert set(actual[0]) == set(expected[0]), f"The outputs are {sorted(actual[0])}, not {sorted(expected[0])}."
    for name in sorted(expected[0]):
        wanted, got = pool([sample[name] for sample in expected], [sample[name] for sample in actual])
        compare(probe, f"{label} {name}", wanted, got, **bounds)
