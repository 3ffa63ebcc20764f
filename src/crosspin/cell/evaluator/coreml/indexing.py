"""Ops that sort, or that pick and place values by index."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from crosspin.cell.evaluator.graph import NotEvaluated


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
    result, places = data.copy(), list(np.indices(indices.shape, sparse=True))
    places[axis] = indices
    if mode == "add":
        np.add.at(result, tuple(places), updates)
    else:
        result[tuple(places)] = updates
    return result


def one_hot(indices: Any, one_hot_vector_size: int, axis: int = -1, on_value: Any = 1, off_value: Any = 0) -> Any:
    is_on = np.asarray(indices)[..., None] == np.arange(one_hot_vector_size)
    return np.moveaxis(np.where(is_on, on_value, off_value), -1, axis)


def slice_by_size(x: Any, begin: Any, size: Any) -> Any:
    return x[tuple(slice(start, None if length < 0 else start + length) for start, length in zip(begin, size))]


OPS: dict[str, Callable[..., Any]] = {
    **{op.__name__: op for op in (argsort, one_hot, scatter, scatter_along_axis, slice_by_size, topk)},
    "reverse": lambda x, axes=None: np.flip(x, None if axes is None else tuple(axes)),
}
