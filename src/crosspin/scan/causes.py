"""Recognise why a tensor is not finite, and say what to do about it."""

import math

import numpy as np

from crosspin.scan.floats import FLOAT16
from crosspin.scan.tally import Tally
from crosspin.scan.tensor import Tensor

ADVICE = {
    "attention-mask": (
        "This is a causal attention mask. Its fill value, usually float32's minimum, is -inf in float16, which "
        "quantizers cannot handle. Build the mask with -1e4 before tracing, or leave this constant out of quantization."
    ),
    "mask-fill": (
        "This looks like the fill value of a mask or of padding. It runs as it is, but gives NaN if a whole softmax "
        "row is masked, and cannot be calibrated. If either happens, fill with -1e4."
    ),
    "open-bound": "An infinite bound means no limit on that side. It is most likely intended, and needs no change.",
    "activation-overflow": (
        "This activation overflowed during calibration, so it can be given no scale. Start with the first such tensor: "
        "clamp the input of the op that makes it, keep that op in float, or use dynamic-range quantization."
    ),
    "quantized-non-finite": (
        "The quantizer was given inf or NaN, or a range too wide for this type. Scan the model from before "
        "quantization; if that is clean, leave this tensor out of quantization."
    ),
    "float16-overflow": (
        "Magnitudes above 65,504 become inf in float16. Scan the float32 model to see whether these were finite "
        "there; if so, rescale them or keep their ops in float32."
    ),
    "all-nan": (
        "Every value is NaN, as after training that diverged or a layer that was never initialized. "
        "Scan the checkpoint that this came from, and go back to an earlier one."
    ),
}
OVERFLOW_ADVICE = "Before converting to float16, rescale or clamp these values, or keep their ops in float32."
QUANTIZATION_KINDS = {"scale", "offset", "palette"}
SMALLEST_MASK = 3  # in a 2x2 matrix, one stray value is already a triangle


def cause_of(tensor: Tensor, counts: Tally) -> str:
    """The cause of a finding, or "" if the data shows none."""
    if tensor.kind == "range":
        return "activation-overflow"
    if tensor.kind in QUANTIZATION_KINDS:
        return "quantized-non-finite"
    if counts.nan:
        return "all-nan" if counts.nan == math.prod(tensor.shape) > 1 else ""
    if tensor.kind == "bound":
        return "open-bound"
    if not counts.posinf:
        if tensor.dtype.inf and is_triangular(tensor, tensor.dtype.inf):
            return "attention-mask"
        if tensor.kind == "fill":
            return "mask-fill"
    return "float16-overflow" if tensor.dtype == FLOAT16 else ""


def is_triangular(tensor: Tensor, magnitude: int) -> bool:
    """Whether the negative values of at least these bits fill exactly one side of each matrix's diagonal."""
    if len(tensor.shape) < 2 or min(tensor.shape[-2:]) < SMALLEST_MASK:
        return False
    rows, columns = tensor.shape[-2:]
    # With cached keys the matrix is wide, and its diagonal ends in the bottom right corner.
    diagonals = {0, max(columns - rows, 0)}
    candidates = {(diagonal + shift, upper) for diagonal in diagonals for shift in (0, 1) for upper in (True, False)}
    start = 0
    for bits in tensor.storage.chunks(tensor.dtype):
        row, column = np.divmod(np.arange(start, start + bits.size), columns)
        offset, masked = column - row % rows, bits >= (magnitude | tensor.dtype.sign)
        candidates = {(edge, upper) for edge, upper in candidates if np.array_equal(offset >= edge, masked == upper)}
        if not candidates:
            return False
        start += bits.size
    return start > 0
