"""The types and stored values of an ML program."""

from __future__ import annotations

import dataclasses
import math
import re
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from crosspin.cell.evaluator.graph import NotEvaluated

_PLAIN = re.compile(r"bool|float(16|32)|u?int(8|16|32)")
_PACKED = re.compile(r"(u?int)([1-6])")
_RECORD = np.dtype([("header", "<u8"), ("size", "<u8"), ("offset", "<u8")])  # of a blob in a weight file


@dataclasses.dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple[int | None, ...]  # None is a size known only at run time
    packed_bits: int = 0


def tensor(name: str, declared: Any) -> Tensor:
    if not declared.HasField("tensorType"):
        raise NotEvaluated(f"the emulator has no {declared.WhichOneof('type')}")
    stored = declared.tensorType
    known = stored.DESCRIPTOR.fields_by_name["dataType"].enum_type.values_by_number
    dtype = known[stored.dataType].name.lower() if stored.dataType in known else str(stored.dataType)
    shape = tuple(size.constant.size if size.HasField("constant") else None for size in stored.dimensions)
    if packed := _PACKED.fullmatch(dtype):
        return Tensor(name, f"{packed[1]}8", shape, int(packed[2]))
    if dtype != "string" and not _PLAIN.fullmatch(dtype):
        raise NotEvaluated(f"the emulator has no type {dtype.upper()}")
    return Tensor(name, "str" if dtype == "string" else dtype, shape)


def array(value: Any, weights: Path) -> Any:
    declared, stored = tensor("", value.type), value.immediateValue.tensor
    shape = [size or 0 for size in declared.shape]
    if value.HasField("blobFileValue"):
        file = weights / PurePosixPath(value.blobFileValue.fileName).name
        (record,) = np.fromfile(file, _RECORD, 1, offset=value.blobFileValue.offset)
        data = np.fromfile(file, np.uint8, int(record["size"]), offset=int(record["offset"]))
    elif stored.WhichOneof("value") == "bytes":
        data = np.frombuffer(stored.bytes.values, np.uint8)
    else:
        field = stored.WhichOneof("value")
        return np.array(list(getattr(stored, field).values) if field else [], declared.dtype).reshape(shape)
    if declared.packed_bits:
        spare = 8 - declared.packed_bits  # shifting up and down again extends the sign
        data = (unpacked(data, declared.packed_bits, math.prod(shape)) << spare).view(declared.dtype) >> spare
    return data.view(declared.dtype).reshape(shape)


def unpacked(data: Any, width: int, count: int) -> Any:
    """Read `count` numbers of `width` bits each, the lowest bit first."""
    bits = np.unpackbits(data, count=count * width, bitorder="little").reshape(count, width)
    return np.packbits(bits, 1, bitorder="little").reshape(count)
