"""The inputs of a run: read from a user's file, or made from the names and shapes that the model declares."""

from __future__ import annotations

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from crosspin.cell.evaluator.graph import Graph, Input, NotEvaluated

TOKENS, IMAGE_SIDE, SAMPLES = 64, 224, 16000
_SPECIAL_TOKENS = 4  # at the start of most vocabularies
MOST_GENERATED = 1 << 28  # values in one input


class UnusableInputs(Exception):
    """The user's file does not fit the model."""


def given(graph: Graph, path: Path) -> dict[str, Any]:
    """Read an array for each input. Others are passed over, as a tokenizer gives more than some models take."""
    try:
        with path.open("rb") as opened, np.lib.npyio.NpzFile(opened) as file:
            arrays = {name: np.asarray(array) for name, array in file.items()}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UnusableInputs(f"it is no .npz file of numbers, as numpy.savez writes ({error})") from None
    if len(arrays) == len(graph.inputs) == 1:
        arrays = {graph.inputs[0].name: arrays.popitem()[1]}
    if missing := [item.name for item in graph.inputs if item.name not in arrays]:
        raise UnusableInputs(f"it lacks {', '.join(missing)}; it has {', '.join(arrays) or 'no array'}")
    return {item.name: _checked(item, arrays[item.name]) for item in graph.inputs}


def _checked(item: Input, array: Any) -> Any:
    if array.dtype.kind not in ("fiub" if item.dtype.startswith("float") else "iub"):
        raise UnusableInputs(f"its {item.name} is {array.dtype}, and the model takes {item.dtype}")
    fits = all(isinstance(size, str) or size == actual for size, actual in zip(item.shape, array.shape))
    if item.shape and not (fits and array.ndim == len(item.shape)):
        wanted = ", ".join("any" if isinstance(size, str) else str(size) for size in item.shape)
        raise UnusableInputs(f"its {item.name} has the shape {list(array.shape)}, and the model takes [{wanted}]")
    if np.isnan(array).any():
        raise UnusableInputs(f"its {item.name} holds NaN")
    return array


def generated(graph: Graph) -> dict[str, Any]:
    """Make seeded inputs: tokens from the whole vocabulary, a mask with some padding, and noise for the rest."""
    random, inputs = np.random.RandomState(0), {}
    for item in graph.inputs:
        name, shape = item.name.lower(), [_size(item, axis) for axis in range(len(item.shape))]
        if math.prod(shape) > MOST_GENERATED:
            raise NotEvaluated(f"{item.name} would hold over {MOST_GENERATED:,} values")
        length = shape[-1] if shape else 1
        values: Any = 0
        if "mask" in name and len(shape) <= 3:
            values = np.arange(length) < length - length // 4
        elif "position" in name:
            values = np.arange(length)
        elif item.is_image or item.dtype == "uint8":
            values = random.randint(0, 256, shape)
        elif item.dtype.startswith("float") and "mask" not in name:
            values = random.standard_normal(shape)
        elif item.dtype == "int8":
            values = random.randint(-128, 128, shape)
        elif item.dtype.startswith("int") and "type" not in name and "segment" not in name:
            values = _tokens(_vocabulary(graph, item.name), shape, random)
        inputs[item.name] = np.broadcast_to(values if shape else np.ravel(values)[0], shape).astype(item.dtype)
    return inputs


def _tokens(vocabulary: int, shape: list[int], random: Any) -> Any:
    """Draw as text does, the low numbers most often, with each special token that may end a sentence.

    Models put their largest values on such tokens.
    """
    tokens = np.asarray(vocabulary ** random.random_sample(shape)).astype(int)
    if shape and shape[-1] >= 4 * _SPECIAL_TOKENS:
        end = shape[-1] - shape[-1] // 4
        tokens[..., end - _SPECIAL_TOKENS : end] = np.arange(_SPECIAL_TOKENS)[::-1]
    return np.minimum(tokens, vocabulary - 1)


def _size(item: Input, axis: int) -> int:
    size, is_float = item.shape[axis], item.dtype.startswith("float")
    if isinstance(size, int):
        return size
    if size.isdecimal():
        return int(size)
    if "past" in size and size.isidentifier() and "mask" not in item.name:  # a cache of keys starts empty
        return 0
    if axis == 0:
        return 1
    if is_float and len(item.shape) == 4 and "key" not in item.name and "mask" not in item.name:
        return 3 if axis == 1 and item.shape[3] not in (1, 3) else IMAGE_SIDE
    return SAMPLES if is_float and len(item.shape) == 2 and "mask" not in item.name else TOKENS


def _vocabulary(graph: Graph, name: str) -> int:
    """The number of rows of the first table in which these numbers are looked up. 2 if there is none."""
    derived, tables = {name}, dict(zip(graph.constants, graph.constants))
    for op in graph.ops:
        if stored := [tables[read] for read in op.reads if read in tables]:
            if derived.isdisjoint(op.reads):  # a table that is cast or dequantized
                tables.update(dict.fromkeys(op.writes, stored[0]))
            elif "gather" in op.type.lower() or "embedding" in op.type.lower():
                shapes = [np.shape(graph.constants[table]()) for table in stored]
                if rows := [shape[0] for shape in shapes if len(shape) == 2]:
                    return int(rows[0]) or 1
        if op.type.lower() != "shape" and not derived.isdisjoint(op.reads):
            derived.update(op.writes)
    return 2
