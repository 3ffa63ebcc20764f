"""Ops that work on images: convolutions, pooling and resizing."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np

from crosspin.cell.evaluator.graph import NotEvaluated


def conv(
    x: Any, weight: Any, strides: Any, pad_type: str, dilations: Any, groups: int, pad: Any = (), bias: Any = None
) -> Any:
    reach = (np.array(weight.shape[2:]) - 1) * dilations + 1
    padded = np.pad(x, _widths(x, reach, strides, pad_type, pad))
    sizes = (padded.shape[2:] - reach) // strides + 1
    result: Any = 0
    for offset, window in _windows(weight.shape[2:], dilations, strides, sizes):
        matrices = weight[(..., *offset)].reshape(groups, -1, weight.shape[1])
        result = result + _mixed(np.ascontiguousarray(matrices), padded[window])
    return _biased(result, bias)


def conv_transpose(
    x: Any,
    weight: Any,
    strides: Any,
    pad_type: str,
    dilations: Any,
    groups: int,
    pad: Any = (),
    bias: Any = None,
    output_shape: Any = None,  # the declared shape is checked anyway
) -> Any:
    if pad_type not in ("custom", "valid"):
        raise NotEvaluated(f"the emulator has no conv_transpose with {pad_type} padding")
    sizes = (np.array(x.shape[2:]) - 1) * strides + (np.array(weight.shape[2:]) - 1) * dilations + 1
    whole = np.zeros((len(x), weight.shape[1] * groups, *sizes), np.float32)
    for offset, window in _windows(weight.shape[2:], dilations, strides, x.shape[2:]):
        matrices = weight[(..., *offset)].reshape(groups, -1, weight.shape[1]).swapaxes(1, 2)
        whole[window] += _mixed(np.ascontiguousarray(matrices), x)
    cuts = _widths(x, None, None, pad_type, pad)
    return _biased(whole, bias)[tuple(slice(before, size - after) for size, (before, after) in zip(whole.shape, cuts))]


def max_pool(x: Any, kernel_sizes: Any, strides: Any, pad_type: str, pad: Any = (), ceil_mode: bool = False) -> Any:
    padded = np.pad(x, _widths(x, kernel_sizes, strides, pad_type, pad), constant_values=-np.inf)
    return _pooled(padded, kernel_sizes, strides, ceil_mode, np.maximum, -np.inf)


def avg_pool(
    x: Any,
    kernel_sizes: Any,
    strides: Any,
    pad_type: str,
    pad: Any = (),
    exclude_padding_from_average: bool = False,
    ceil_mode: bool = False,
) -> Any:
    def sums(values: Any, padding: float) -> Any:
        padded = np.pad(values, _widths(x, kernel_sizes, strides, pad_type, pad), constant_values=padding)
        return _pooled(padded, kernel_sizes, strides, ceil_mode, np.add, 0)

    return sums(x, 0) / sums(np.ones_like(x[:1, :1]), 0 if exclude_padding_from_average else 1)


def instance_norm(x: Any, epsilon: float, gamma: Any = 1, beta: Any = 0) -> Any:
    axes = tuple(range(2, x.ndim))
    normed = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    return _biased(normed * np.reshape(gamma, (-1, *[1] * len(axes))), beta)


def upsample_bilinear(x: Any, scale_factor_height: float, scale_factor_width: float, align_corners: bool = True) -> Any:
    def weights(old: int, factor: float) -> Any:
        new = int(old * factor)
        places = np.linspace(0, old - 1, new) if align_corners else (np.arange(new) + 0.5) * old / new - 0.5
        return np.maximum(1 - np.abs(np.clip(places, 0, old - 1)[:, None] - np.arange(old)), 0).astype(np.float32)

    return weights(x.shape[-2], scale_factor_height) @ x @ weights(x.shape[-1], scale_factor_width).T


def _windows(kernel: Any, dilations: Any, strides: Any, sizes: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each place in a kernel, with the index of all the pixels that it meets."""
    for offset in np.ndindex(*kernel):
        starts = np.multiply(offset, dilations)
        stops = starts + np.subtract(sizes, 1) * strides + 1
        yield offset, (..., *map(slice, starts, stops, strides))


def _mixed(matrices: Any, x: Any) -> Any:
    """Multiply each group of channels by its matrix."""
    grouped = x.reshape(len(x), len(matrices), matrices.shape[2], -1)
    return (matrices @ grouped).reshape(len(x), -1, *x.shape[2:])


def _pooled(x: Any, kernel: Any, strides: Any, ceil_mode: bool, combine: Any, neutral: float) -> Any:
    spare = np.array(x.shape[2:]) - kernel
    sizes = (-(-spare // strides) if ceil_mode else spare // strides) + 1
    sizes -= (sizes - 1) * strides >= x.shape[2:]  # no window starts outside
    x = np.pad(x, [(0, 0), (0, 0), *((0, size) for size in strides)], constant_values=neutral)
    result: Any = np.float32(neutral)
    for _, window in _windows(kernel, 1, strides, sizes):
        result = combine(result, x[window])
    return result


def _biased(x: Any, bias: Any) -> Any:
    return x if bias is None else x + np.reshape(bias, (-1, *[1] * (x.ndim - 2)))


def _widths(x: Any, reach: Any, strides: Any, pad_type: str, pad: Any) -> Any:
    """The padding before and after each axis."""
    spatial = np.zeros((x.ndim - 2, 2), int)
    if pad_type == "custom":
        spatial = np.reshape(pad, (-1, 2))
    elif pad_type == "same":
        sizes = np.array(x.shape[2:])
        total = np.maximum((-(-sizes // strides) - 1) * strides + reach - sizes, 0)
        spatial = np.stack([total // 2, total - total // 2], 1)
    elif pad_type != "valid":
        raise NotEvaluated(f"the emulator has no {pad_type} padding")
    return [[0, 0], [0, 0], *spatial.tolist()]


OPS: dict[str, Callable[..., Any]] = {
    op.__name__: op for op in (avg_pool, conv, conv_transpose, instance_norm, max_pool, upsample_bilinear)
}
