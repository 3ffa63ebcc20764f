"""Further ops for the Core ML emulator. They stand apart so that adding one makes only export results stale."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import numpy as np
import torch
from torch.nn import functional

from crosspin.cell.coreml.emulator import evaluate
from crosspin.cell.coreml.emulator.program import NotEvaluated


def register() -> None:
    evaluate.OPS.update(OPS)
    evaluate._SIGNATURES.update({name: inspect.signature(function) for name, function in OPS.items()})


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


def argsort(x: Any, axis: int = -1, ascending: bool = False) -> Any:
    return np.argsort(x if ascending else -x, axis, kind="stable")


def topk(
    x: Any, k: int = 1, axis: int = -1, ascending: bool = False, sort: bool = True, return_indices: bool = True
) -> Any:
    indices = np.take(argsort(x, axis, ascending), np.arange(k), axis)
    return [np.take_along_axis(x, indices, axis), indices]


def scatter(data: Any, indices: Any, updates: Any, axis: int = 0, mode: str = "add") -> Any:
    along = np.reshape(indices, [-1 if each == axis % data.ndim else 1 for each in range(data.ndim)])
    return scatter_along_axis(data, np.broadcast_to(along, updates.shape), updates, axis, mode)


def scatter_along_axis(data: Any, indices: Any, updates: Any, axis: int = 0, mode: str = "add") -> Any:
    if mode not in ("add", "update"):
        raise NotEvaluated(f"the emulator has no scatter_along_axis in mode {mode}")
    run = torch.scatter_add if mode == "add" else torch.scatter
    return run(torch.tensor(data), int(axis), torch.tensor(indices).long(), torch.tensor(updates)).numpy()


def one_hot(indices: Any, one_hot_vector_size: int, axis: int = -1, on_value: Any = 1, off_value: Any = 0) -> Any:
    is_on = np.asarray(indices)[..., None] == np.arange(one_hot_vector_size)
    return np.moveaxis(np.where(is_on, on_value, off_value), -1, axis)


def slice_by_size(x: Any, begin: Any, size: Any) -> Any:
    return x[tuple(slice(start, None if length < 0 else start + length) for start, length in zip(begin, size))]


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


def _reduction(function: Any) -> Callable[..., Any]:
    return lambda x, axes=None, keep_dims=False: function(
        x, None if axes is None else tuple(axes), keepdims=bool(keep_dims)
    )


OPS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (argsort, avg_pool, conv, conv_transpose, instance_norm, max_pool, one_hot)},
    **{each.__name__: each for each in (scatter, scatter_along_axis, slice_by_size, topk, upsample_bilinear)},
    "ceil": lambda x: np.ceil(x),
    "einsum": lambda values, equation: np.einsum(str(equation), *values),
    "elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "leaky_relu": lambda x, alpha: np.where(x > 0, x, alpha * x),
    "logical_xor": lambda x, y: np.logical_xor(x, y),
    "mod": lambda x, y: np.mod(x, y),
    "reduce_argmin": lambda x, axis=-1, keep_dims=False: np.argmin(x, axis, keepdims=bool(keep_dims)),
    "reduce_log_sum_exp": _reduction(np.logaddexp.reduce),
    "reduce_prod": _reduction(np.prod),
    "reduce_sum_square": _reduction(lambda x, axes, keepdims: np.sum(x * x, axes, keepdims=keepdims)),
    "relu6": lambda x: np.clip(x, 0, 6),
    "reverse": lambda x, axes=None: np.flip(x, None if axes is None else tuple(axes)),
    "round": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    "sigmoid_hard": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "sign": lambda x: np.sign(x),
    "softplus": lambda x: np.logaddexp(x, 0),
}
