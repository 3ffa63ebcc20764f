"""Checks that a converted model still gives PyTorch's outputs. docs/parity.md explains the tolerances."""

from __future__ import annotations

import sys
from typing import Any, Mapping

import numpy as np

from crosspin.cell.coreml.emulator.evaluate import NonFinite, evaluate
from crosspin.cell.coreml.emulator.program import NotEvaluated, read
from crosspin.cell.fixture import Probe

# The largest relative error that passes, by bits per weight.
TOLERANCES = {16: 0.02, 8: 0.25, 6: 0.5}


def check(
    probe: Probe, label: str, mlmodel: Any, inputs: Mapping[str, Any], expected: Mapping[str, Any], bits: int
) -> None:
    """Record the check `parity-<label>`. `inputs` and `expected` are keyed by the Core ML model's names."""
    name = f"parity-{label}"
    basis = "measured" if sys.platform == "darwin" else "emulated"
    try:
        if not expected or not all(np.isfinite(values).all() for values in expected.values()):
            raise NotEvaluated("PyTorch gave no finite outputs to compare with")
        actual = _predict(probe, mlmodel, inputs) if basis == "measured" else _emulate(probe, mlmodel, inputs)
    except NotEvaluated as reason:
        probe.record(name, "untestable", f"not evaluated: {reason}", basis=basis)
        probe.note(f"{name} was not evaluated: {reason}")
    except NonFinite as fault:
        probe.record(name, "non-finite", str(fault), basis=basis)
    else:
        _compare(probe, name, basis, actual, expected, TOLERANCES[bits])


def relative_error(actual: Any, expected: Any) -> float:
    """The Euclidean distance over the reference's length; against all zeros, the distance itself."""
    reference = np.asarray(expected, np.float64).ravel()
    distance = np.linalg.norm(np.asarray(actual, np.float64).ravel() - reference)
    return float(distance / (np.linalg.norm(reference) or 1))


def _emulate(probe: Probe, mlmodel: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    program = read(mlmodel)
    try:
        return evaluate(program, inputs)
    except NonFinite as fault:
        consumers = [f"{op.type} {op.outputs[0].name}" for op in program.ops if fault.tensor in op.reads]
        probe.finite(fault.tensor, fault.values, consumers=consumers)
        raise


def _predict(probe: Probe, mlmodel: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    import coremltools as ct

    # Probes convert without loading the model, so it is loaded here. The CPU is the one unit that every Mac has.
    loaded = ct.models.MLModel(mlmodel.package_path, compute_units=ct.ComputeUnit.CPU_ONLY)
    outputs = dict(loaded.predict(dict(inputs)))
    for name, values in outputs.items():
        if not probe.finite(name, values):
            raise NonFinite("output", name, values)
    return outputs


def _compare(
    probe: Probe, name: str, basis: str, actual: Mapping[str, Any], expected: Mapping[str, Any], tolerance: float
) -> None:
    for output, reference in expected.items():
        if output not in actual:
            probe.record(name, "inaccurate", f"the model has no output {output}", basis=basis)
            return
        if np.shape(np.atleast_1d(actual[output])) != np.shape(np.atleast_1d(reference)):
            detail = f"{output} has shape {np.shape(actual[output])}; PyTorch's has {np.shape(reference)}"
            probe.record(name, "inaccurate", detail, basis=basis)
            return
    error, worst = max((relative_error(actual[output], reference), output) for output, reference in expected.items())
    figures = {"relative_error": float(f"{error:.3g}"), "tolerance": tolerance}
    if error <= tolerance:
        probe.record(name, "pass", basis=basis, **figures)
    else:
        detail = f"{worst} differs from PyTorch's by a relative error of {error:.3g}; the tolerance is {tolerance}"
        probe.record(name, "inaccurate", detail, basis=basis, **figures)
