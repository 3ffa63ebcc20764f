"""NumPy arrays, which turn up in PyTorch's checkpoints as well as in NumPy's own files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crosspin.scan import floats
from crosspin.scan.storage import BigEndian, Storage
from crosspin.scan.tensor import Tensor, Unread

FLOATS = {"f2": floats.FLOAT16, "f4": floats.FLOAT32, "f8": floats.FLOAT64, "c8": floats.FLOAT32, "c16": floats.FLOAT64}
FINITE_KINDS = "biuSUmM"  # booleans, integers, strings and times


def read_array(name: str, dtype: np.dtype[Any], shape: tuple[int, ...], data: Storage) -> Iterator[Tensor | Unread]:
    byte_order, code = dtype.str[0], dtype.str[1:]
    if code in FLOATS:
        shape = (*shape, 2) if dtype.kind == "c" else shape
        yield Tensor(name, "weight", FLOATS[code], shape, BigEndian(data) if byte_order == ">" else data)
    elif dtype.hasobject:
        yield Unread(f"{name}: an array of pickled objects")
    elif not _is_always_finite(dtype):
        yield Unread(f"{name}: unknown data type {dtype}")


def _is_always_finite(dtype: np.dtype[Any]) -> bool:
    if dtype.names:
        return all(_is_always_finite(dtype[field].base) for field in dtype.names)
    return dtype.kind in FINITE_KINDS
