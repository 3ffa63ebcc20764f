"""Recognise why a tensor is not finite, and say what to do about it."""

import math
from functools import cache

import numpy as np

from crosspin.scan.floats import FLOAT16, FloatType
from crosspin.scan.storage import Storage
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
    "saturated-range": (
        "The file holds float32's largest magnitude here, counted as inf: ops such as ADD clamp an overflow to it. "
        "Mend the first overflowing tensor before this one, or fill a mask with -1e4 in place of float32's minimum."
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


class Causes:
    """Names a cause, or gives "" if the data shows none."""

    def __init__(self) -> None:
        self._is_triangular = cache(_is_triangular)  # every layer may point at the same mask

    def of_finding(self, tensor: Tensor, counts: Tally) -> str:
        if tensor.cause:
            return tensor.cause
        if tensor.kind == "range":
            return "activation-overflow"
        if tensor.kind in QUANTIZATION_KINDS:
            return "quantized-non-finite"
        if counts.nan:
            return "all-nan" if counts.nan == math.prod(tensor.shape) > 1 else ""
        if tensor.kind == "bound":
            return "open-bound"
        if not counts.posinf and self._is_mask(tensor, tensor.dtype.inf):
            return "attention-mask"
        if not counts.posinf and tensor.kind == "fill":
            return "mask-fill"
        return "float16-overflow" if tensor.dtype == FLOAT16 else ""

    def of_warning(self, tensor: Tensor) -> str:
        return "attention-mask" if self._is_mask(tensor, tensor.dtype.overflow) else ""

    def _is_mask(self, tensor: Tensor, magnitude: int | None) -> bool:
        if magnitude is None or len(tensor.shape) < 2 or min(tensor.shape[-2:]) < SMALLEST_MASK:
            return False
        return self._is_triangular(tensor.storage, tensor.dtype, *tensor.shape[-2:], magnitude)


def _is_triangular(storage: Storage, dtype: FloatType, rows: int, columns: int, magnitude: int) -> bool:
    """Whether the negative values of at least these bits fill exactly one side of each matrix's diagonal."""
    # With cached keys the matrix is wide, and its diagonal ends in the bottom right corner.
    diagonals = {0, max(columns - rows, 0)}
    candidates = {(diagonal + shift, upper) for diagonal in diagonals for shift in (0, 1) for upper in (True, False)}
    start = 0
    for bits in storage.chunks(dtype):
        row, column = np.divmod(np.arange(start, start + bits.size), columns)
        offset, masked = column - row % rows, bits >= (magnitude | dtype.sign)
        candidates = {(edge, upper) for edge, upper in candidates if np.array_equal(offset >= edge, masked == upper)}
        if not candidates:
            return False
        start += bits.size
    return True
