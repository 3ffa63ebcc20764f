"""How far a quantized model's outputs may be from PyTorch's."""

from __future__ import annotations

import copy
from typing import Any

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.distance import TOLERANCES, distance

_MARGIN = 1.5
_WIDEST = 0.8  # outputs that have nothing to do with the expected ones are at 1 or more


def tolerance_for(subject: Subject, bits: int, *, is_trained: bool) -> float:
    """Allow an untrained model what plain rounding costs it. That is the model's doing, and no quantizer's fault."""
    if is_trained or bits >= 16:
        return TOLERANCES[bits]
    module = copy.deepcopy(subject.module)
    with torch.no_grad():
        for weight in (weight for weight in module.parameters() if weight.dim() > 1):
            weight.copy_(_rounded(weight, bits))
        outputs = [output.numpy() for output in module(*subject.inputs.values())]
    cost = max(map(distance, subject.expected.values(), outputs))
    return max(TOLERANCES[bits], min(round(_MARGIN * cost, 2), _WIDEST))


def _rounded(weight: Any, bits: int) -> Any:
    """Round each row to evenly spaced values."""
    step = weight.abs().amax(list(range(1, weight.dim())), keepdim=True).clamp(min=1e-12) / (2 ** (bits - 1) - 1)
    return (weight / step).round() * step
