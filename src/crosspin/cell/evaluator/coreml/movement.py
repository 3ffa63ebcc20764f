"""Ops that move, pick or make values without computing on them."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from crosspin.cell.evaluator.graph import NotEvaluated


def concat(values: Any, axis: int, interleave: bool = False) -> Any:
    if interleave:
        raise NotEvaluated("the emulator has no interleaved concat")
    return np.concatenate([np.atleast_1d(value) for value in values], axis)


def gather(x: Any, indices: Any, axis: int = 0, batch_dims: int = 0) -> Any:
    if batch_dims == 0:
        return np.take(x, indices, axis)
    return np.stack([gather(item, picks, axis % x.ndim - 1, batch_dims - 1) for item, picks in zip(x, indices)])


def gather_nd(x: Any, indices: Any, batch_dims: int = 0) -> Any:
    if batch_dims == 0:
        return x[tuple(np.moveaxis(indices, -1, 0))]
    return np.stack([gather_nd(item, picks, batch_dims - 1) for item, picks in zip(x, indices)])


def scatter_nd(data: Any, indices: Any, updates: Any, mode: str) -> Any:
    if mode != "update":
        raise NotEvaluated(f"the emulator has no scatter_nd in mode {mode}")
    result = data.copy()
    result[tuple(np.moveaxis(indices, -1, 0))] = updates
    return result


def pad(x: Any, pad: Any, mode: str = "constant", constant_val: float = 0) -> Any:
    widths = [(0, 0)] * (x.ndim - len(pad) // 2) + np.reshape(pad, (-1, 2)).tolist()
    if mode == "constant":
        return np.pad(x, widths, constant_values=constant_val)
    return np.pad(x, widths, "edge" if mode == "replicate" else "reflect")


def reshape(x: Any, shape: Any) -> Any:
    """A size of 0 keeps the input's."""
    return np.reshape(x, [size or x.shape[axis - len(shape)] for axis, size in enumerate(shape)])


def slice_by_index(x: Any, begin: Any, end: Any, **options: Any) -> Any:
    return x[_index(begin, end, **options)]


def slice_update(x: Any, update: Any, begin: Any, end: Any, **options: Any) -> Any:
    result = x.copy()
    result[_index(begin, end, **options)] = update
    return result


def _index(
    begin: Any, end: Any, stride: Any = None, begin_mask: Any = None, end_mask: Any = None, squeeze_mask: Any = None
) -> Any:
    def given(options: Any, axis: int) -> Any:
        return None if options is None else options[axis]

    index = []
    for axis in range(len(begin)):
        start = None if given(begin_mask, axis) else begin[axis]
        stop = None if given(end_mask, axis) else end[axis]
        index.append((start or 0) if given(squeeze_mask, axis) else slice(start, stop, given(stride, axis)))
    return tuple(index)


def split(x: Any, axis: int, num_splits: int = 0, split_sizes: Any = None) -> Any:
    return np.split(x, num_splits if split_sizes is None else np.cumsum(split_sizes)[:-1], axis)


def band_part(x: Any, lower: int = -1, upper: int = -1) -> Any:
    x = x if lower < 0 else np.triu(x, -lower)
    return x if upper < 0 else np.tril(x, upper)


OPS: dict[str, Callable[..., Any]] = {
    "band_part": band_part,
    "cast": lambda x, dtype: x,  # every result is converted to its declared type
    "concat": concat,
    "expand_dims": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "fill": lambda shape, value: np.full(shape, value),
    "fill_like": lambda ref_tensor, value: np.full(np.shape(ref_tensor), value),
    "gather": gather,
    "gather_along_axis": lambda x, indices, axis=0: np.take_along_axis(x, indices, axis),
    "gather_nd": gather_nd,
    "identity": lambda x: x,
    "non_zero": lambda x: np.argwhere(x),
    "pad": pad,
    "range_1d": lambda start, end, step: np.arange(start, end, step),
    "reshape": reshape,
    "scatter_nd": scatter_nd,
    "shape": lambda x: np.array(np.shape(x)),
    "slice_by_index": slice_by_index,
    "slice_update": slice_update,
    "split": split,
    "squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes)),
    "stack": lambda values, axis: np.stack(values, axis),
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, perm: np.transpose(x, perm),
}
