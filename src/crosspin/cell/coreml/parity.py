"""Checks that a converted model still gives PyTorch's outputs. docs/methods.md explains the tolerances."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from crosspin.cell.evaluator.coreml.program import read
from crosspin.cell.evaluator.graph import NotEvaluated
from crosspin.cell.fixture import Probe
from crosspin.cell.fp16 import NonFinite, named_as, run_as_stored

# The largest error that passes, by bits per weight.
TOLERANCES = {16: 0.02, 8: 0.25, 6: 0.5}


def check(
    probe: Probe, label: str, mlmodel: Any, inputs: Mapping[str, Any], expected: Mapping[str, Any], bits: int
) -> None:
    """Record the check `parity-<label>`. `inputs` and `expected` are keyed by the Core ML model's names."""
    name, inputs = f"parity-{label}", named_as(mlmodel.get_spec().description.input, inputs)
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


def _emulate(probe: Probe, mlmodel: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    return run_as_stored(probe, read(mlmodel.get_spec(), Path(mlmodel.weights_dir or "")), inputs)


def _predict(probe: Probe, mlmodel: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    import coremltools as ct

    # Loaded afresh for the CPU, which is the one unit that every Mac has.
    loaded = ct.models.MLModel(mlmodel.package_path, compute_units=ct.ComputeUnit.CPU_ONLY)
    outputs = dict(loaded.predict(dict(inputs)))
    for name, values in outputs.items():
        if not probe.finite(name, values):
            raise NonFinite("output", name)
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
    errors = {output: _errors(actual[output], reference) for output, reference in expected.items()}
    peak, rms = (float(f"{max(column):.3g}") for column in zip(*errors.values()))
    error, worst = max((max(pair), output) for output, pair in errors.items())
    status, detail = "pass", ""
    if not error <= tolerance:
        status, detail = "inaccurate", f"{worst} differs from PyTorch's by {error:.3g}; the tolerance is {tolerance}"
    probe.record(name, status, detail, basis=basis, relative_error=peak, rms_error=rms, tolerance=tolerance)


def _errors(actual: Any, expected: Any) -> list[float]:
    """The largest difference, which shows a local fault, and the Euclidean one, which a huge outlier hides less.

    Each is relative to the same norm of the reference, unless that is zero.
    """
    reference = np.asarray(expected, np.float64).ravel()
    difference = np.asarray(actual, np.float64).ravel() - reference
    return [float(np.linalg.norm(difference, norm) / (np.linalg.norm(reference, norm) or 1)) for norm in (np.inf, 2)]
