"""Divide a storage among the tensors that view it, so that each of its values is read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.archive import Compressed, Member
from crosspin.scan.formats.pytorch.contents import View
from crosspin.scan.storage import BigEndian
from crosspin.scan.tensor import Tensor, Unread

# Older types are named by their storage's class, and newer ones by their dtype.
FLOATS = {
    "HalfStorage": floats.FLOAT16,
    "BFloat16Storage": floats.BFLOAT16,
    "FloatStorage": floats.FLOAT32,
    "DoubleStorage": floats.FLOAT64,
    "ComplexFloatStorage": floats.FLOAT32,
    "ComplexDoubleStorage": floats.FLOAT64,
    "complex32": floats.FLOAT16,
    "float8_e4m3fn": floats.FLOAT8_E4M3FN,
    "float8_e4m3fnuz": floats.FLOAT8_E4M3FNUZ,
    "float8_e5m2": floats.FLOAT8_E5M2,
    "float8_e5m2fnuz": floats.FLOAT8_E5M2FNUZ,
    "float8_e8m0fnu": floats.FLOAT8_E8M0FNU,
}
COMPLEX = {"ComplexFloatStorage", "ComplexDoubleStorage", "complex32"}
ALWAYS_FINITE = {
    *("BoolStorage", "ByteStorage", "CharStorage", "ShortStorage", "IntStorage", "LongStorage"),
    *("QInt8Storage", "QInt32Storage", "QUInt8Storage", "QUInt4x2Storage", "QUInt2x4Storage"),
    *("uint16", "uint32", "uint64", "float4_e2m1fn_x2"),
}
NAMES_SHOWN = 3
MAX_PASSES = 2  # how many times over the views of a storage may cover it, before it is read once as a whole
MAX_COMPRESSED_VIEWS = 16  # each is unpacked from the start of its storage


@dataclass(frozen=True)
class _Stretch:
    name: str
    kind: str
    start: int  # in elements
    shape: tuple[int, ...]

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape)


def read_storage(data: Member, views: list[View], big_endian: bool) -> Iterator[Tensor | Unread]:
    type_names = {view.type_name.rpartition(".")[2] for view in views} - ALWAYS_FINITE
    if not type_names:
        return
    if len(type_names) > 1 or not type_names <= FLOATS.keys():
        yield Unread(f"{_names(views)}: unknown data type {' and '.join(sorted(type_names))}")
        return
    [type_name] = type_names
    dtype, parts = FLOATS[type_name], (2,) if type_name in COMPLEX else ()
    element_bytes = dtype.size * math.prod(parts)
    if data.size % element_bytes:
        raise BadInput(f"damaged: the storage of {_names(views)} ends inside a value")
    for each in _divide(data.size // element_bytes, views, isinstance(data, Compressed)):
        span = data.part(each.start * element_bytes, (each.end - each.start) * element_bytes, each.name)
        yield Tensor(each.name, each.kind, dtype, each.shape + parts, BigEndian(span) if big_endian else span)


def _divide(length: int, views: list[View], compressed: bool) -> list[_Stretch]:
    stretches = {view: _stretch(view, length) for view in views}
    named = [stretch for stretch in stretches.values() if stretch]
    spans = sorted({(stretch.start, stretch.end) for stretch in named})
    covered = sum(end - start for start, end in spans)
    if covered > MAX_PASSES * length or (compressed and len(spans) > MAX_COMPRESSED_VIEWS):
        return [_Stretch(f"storage of {_names(views)}", "storage", 0, (length,))]
    scattered = [view for view, stretch in stretches.items() if not stretch]
    name, position, rest = f"storage of {_names(scattered or views)}", 0, []
    for start, end in [*spans, (length, length)]:
        if start > position:
            rest.append(_Stretch(f"{name} [{position}:{start}]", "storage", position, (start - position,)))
        position = max(position, end)
    return named + rest


def _stretch(view: View, length: int) -> _Stretch | None:
    """The unbroken run of values that a view holds, in whatever order. None if it skips some."""
    if view.shape is None:
        return _Stretch(view.name, "weight", 0, (length,))
    if 0 in view.shape:
        return _Stretch(view.name, "weight", 0, view.shape)
    axes = list(zip(view.strides, view.shape, strict=True))
    if view.offset + sum(stride * (size - 1) for stride, size in axes) >= length:
        raise BadInput(f"truncated or damaged: {view.name} reaches past the end of its storage")
    axes = [(stride, size if stride else 1) for stride, size in axes]  # an expanded axis is stored once
    expected = 1
    for stride, size in sorted(axes):
        if size > 1 and stride != expected:
            return None
        expected *= size
    return _Stretch(view.name, "weight", view.offset, tuple(size for _, size in axes))


def _names(views: list[View]) -> str:
    shown = ", ".join(view.name for view in views[:NAMES_SHOWN])
    hidden = len(views) - NAMES_SHOWN
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
