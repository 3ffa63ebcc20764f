"""Reads a user's sample inputs and fits them to a signature."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

MAX_BYTES = 4 * 2**30


class UnusableInput(Exception):
    """The user's model or samples cannot be used, whatever the release of TensorFlow."""


def read(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise UnusableInput(f"{path} unpacks to more than {MAX_BYTES / 2**30:g} GiB. Use fewer samples.")
            return {
                member.filename.rpartition(".npy")[0]: np.lib.format.read_array(
                    archive.open(member), allow_pickle=False
                )
                for member in members
            }
    except (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UnusableInput(f"{path} is no .npz file of numeric arrays: {error}") from None


def fit(arrays: dict[str, Any], specs: dict[str, Any]) -> list[dict[str, Any]]:
    """Split the arrays along their first axis, into one set of arguments per sample."""
    if set(arrays) != set(specs):
        raise UnusableInput("The arrays' names are not those of the inputs.")
    batched = {name: _fit_array(name, arrays[name], spec) for name, spec in specs.items()}
    counts = {len(array) for array in batched.values()}
    if len(counts) != 1 or 0 in counts:
        raise UnusableInput("Every array must hold the same number of samples, and at least one.")
    return [{name: array[index, ...] for name, array in batched.items()} for index in range(counts.pop())]


def describe(tensors: dict[str, Any]) -> str:
    """Names, dtypes and shapes, of arrays or of a signature's inputs."""
    return ", ".join(f"{name}: {tensor.dtype.name} {tensor.shape}" for name, tensor in sorted(tensors.items()))


def _fit_array(name: str, array: Any, spec: Any) -> Any:
    if array.dtype.name != spec.dtype.name:
        raise UnusableInput(f"{name} has the wrong dtype.")
    if array.ndim and array.ndim == spec.shape.rank:
        array = array[:, np.newaxis]  # each sample is a batch of one
    if not array.ndim or not spec.shape.is_compatible_with(array.shape[1:]):
        raise UnusableInput(f"{name} has the wrong shape.")
    if not np.isfinite(array).all():
        raise UnusableInput(f"{name} holds inf or NaN, which would be blamed on the model.")
    return np.ascontiguousarray(array, dtype=spec.dtype.as_numpy_dtype)
