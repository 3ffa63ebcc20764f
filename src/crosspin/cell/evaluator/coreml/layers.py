"""Ops that carry weights, and the ops that expand compressed weights."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from crosspin.cell.evaluator.coreml.arithmetic import softmax
from crosspin.cell.evaluator.coreml.values import unpacked
from crosspin.cell.evaluator.graph import NotEvaluated


def matmul(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def layer_norm(x: Any, axes: Any, epsilon: float, gamma: Any = None, beta: Any = None) -> Any:
    axes = tuple(axis % x.ndim for axis in axes)
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    result = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    if gamma is not None:
        result = result * gamma.reshape(shape)
    return result if beta is None else result + beta.reshape(shape)


def batch_norm(x: Any, mean: Any, variance: Any, epsilon: float, gamma: Any = 1, beta: Any = 0) -> Any:
    scale = gamma / np.sqrt(variance + epsilon)
    return (x - _along(1, mean, x.ndim)) * _along(1, scale, x.ndim) + _along(1, beta, x.ndim)


def upsample_nearest_neighbor(x: Any, scale_factor_height: float, scale_factor_width: float) -> Any:
    if scale_factor_height % 1 or scale_factor_width % 1:
        raise NotEvaluated("the emulator upsamples only by whole factors")
    return x.repeat(int(scale_factor_height), -2).repeat(int(scale_factor_width), -1)


def affine_dequantize(quantized_data: Any, zero_point: Any, scale: Any, axis: int) -> Any:
    rank = quantized_data.ndim
    steps = quantized_data.astype(np.float32) - _along(axis, zero_point, rank).astype(np.float32)
    return steps * _along(axis, scale, rank)


def blockwise_shift_scale(data: Any, scale: Any, offset: Any = 0) -> Any:
    """Each scale and offset serves one block of the data."""
    blocks = [size for whole, count in zip(data.shape, scale.shape) for size in (count, whole // count)]
    spread = [size for count in scale.shape for size in (count, 1)]
    offset = np.broadcast_to(offset, scale.shape).astype(np.float32).reshape(spread)
    return ((data.reshape(blocks) - offset) * scale.reshape(spread)).reshape(data.shape)


def lut_to_dense(lut: Any, indices: Any, shape: Any = None) -> Any:
    """Before iOS 18 there is one palette, and the indices are packed. From then on each block has a palette."""
    if shape is not None:
        return lut[unpacked(indices, lut.size.bit_length() - 1, int(np.prod(shape)))].reshape(shape)
    if lut.shape[-1] != 1:
        raise NotEvaluated("the emulator has no palettes of vectors")
    places = np.indices(indices.shape, sparse=True)
    blocks = [place * count // size for place, count, size in zip(places, lut.shape, indices.shape)]
    return lut[(*blocks, indices, 0)]


def attention(query: Any, key: Any, value: Any, attn_mask: Any = 0) -> Any:
    bias = np.where(attn_mask, 0, -np.inf).astype(np.float32) if np.asarray(attn_mask).dtype == bool else attn_mask
    return softmax(query @ key.swapaxes(-1, -2) * query.shape[-1] ** -0.5 + bias) @ value


def sparse_to_dense(nonzero_data: Any, mask: Any, shape: Any) -> Any:
    dense = np.zeros(int(np.prod(shape)), nonzero_data.dtype)
    dense[np.unpackbits(mask, count=dense.size, bitorder="little").astype(bool)] = nonzero_data
    return dense.reshape(shape)


def _along(axis: int, vector: Any, rank: int) -> Any:
    """Shape a vector, or one number, to broadcast along an axis."""
    return np.asarray(vector, np.float32).reshape([-1 if i == axis % rank else 1 for i in range(rank)])


OPS: dict[str, Callable[..., Any]] = {
    "batch_norm": batch_norm,
    "constexpr_affine_dequantize": affine_dequantize,
    "constexpr_blockwise_shift_scale": blockwise_shift_scale,
    "constexpr_cast": lambda source_val: source_val,
    "constexpr_lut_to_dense": lut_to_dense,
    "constexpr_sparse_to_dense": sparse_to_dense,
    "layer_norm": layer_norm,
    "linear": lambda x, weight, bias=0: x @ weight.T + bias,
    "matmul": matmul,
    "scaled_dot_product_attention": attention,
    "upsample_nearest_neighbor": upsample_nearest_neighbor,
}
