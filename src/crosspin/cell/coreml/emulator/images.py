"""Ops that work on images: convolutions, pooling and resizing."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import torch
from torch.nn import functional

from crosspin.cell.coreml.emulator.program import NotEvaluated


def conv(
    x: Any, weight: Any, strides: Any, pad_type: str, dilations: Any, groups: int, pad: Any = (), bias: Any = None
) -> Any:
    reach = (np.array(weight.shape[2:]) - 1) * dilations + 1
    padded = np.pad(x, _widths(x, reach, strides, pad_type, pad))
    run = getattr(functional, f"conv{x.ndim - 2}d")
    return run(*_tensors(padded, weight, bias), strides.tolist(), 0, dilations.tolist(), int(groups)).numpy()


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
    run = getattr(functional, f"conv_transpose{x.ndim - 2}d")
    whole = run(*_tensors(x, weight, bias), strides.tolist(), 0, 0, int(groups), dilations.tolist()).numpy()
    cuts = _widths(x, None, None, pad_type, pad)
    return whole[tuple(slice(before, size - after) for size, (before, after) in zip(whole.shape, cuts))]


def max_pool(x: Any, kernel_sizes: Any, strides: Any, pad_type: str, pad: Any = (), ceil_mode: bool = False) -> Any:
    padded = np.pad(x, _widths(x, kernel_sizes, strides, pad_type, pad), constant_values=-np.inf)
    run = getattr(functional, f"max_pool{x.ndim - 2}d")
    return run(torch.tensor(padded), kernel_sizes.tolist(), strides.tolist(), ceil_mode=bool(ceil_mode)).numpy()


def avg_pool(
    x: Any,
    kernel_sizes: Any,
    strides: Any,
    pad_type: str,
    pad: Any = (),
    exclude_padding_from_average: bool = False,
    ceil_mode: bool = False,
) -> Any:
    def average(values: Any) -> Any:
        padded = torch.tensor(np.pad(values, _widths(x, kernel_sizes, strides, pad_type, pad)))
        run = getattr(functional, f"avg_pool{x.ndim - 2}d")
        return run(padded, kernel_sizes.tolist(), strides.tolist(), ceil_mode=bool(ceil_mode)).numpy()

    return average(x) / average(np.ones_like(x)) if exclude_padding_from_average else average(x)


def instance_norm(x: Any, epsilon: float, gamma: Any = None, beta: Any = None) -> Any:
    values, weight, bias = _tensors(x, gamma, beta)
    return functional.instance_norm(values, weight=weight, bias=bias, eps=float(epsilon)).numpy()


def upsample_bilinear(x: Any, scale_factor_height: float, scale_factor_width: float, align_corners: bool = True) -> Any:
    size = [int(x.shape[-2] * scale_factor_height), int(x.shape[-1] * scale_factor_width)]
    return functional.interpolate(torch.tensor(x), size, mode="bilinear", align_corners=bool(align_corners)).numpy()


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


def _tensors(*arrays: Any) -> list[Any]:
    return [None if each is None else torch.tensor(each) for each in arrays]


OPS: dict[str, Callable[..., Any]] = {
    op.__name__: op for op in (avg_pool, conv, conv_transpose, instance_norm, max_pool, upsample_bilinear)
}
