"""ExecuTorch programs: their constants, and those of their XNNPACK delegates. Field numbers are program.fbs's."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.formats.executorch import xnnpack
from crosspin.scan.formats.executorch.tables import Table
from crosspin.scan.formats.tflite.flatbuffer import FlatBuffer
from crosspin.scan.storage import InFile, InMemory
from crosspin.scan.tensor import Tensor, Unread, element_count

FLOATS = {
    5: floats.FLOAT16,
    6: floats.FLOAT32,
    7: floats.FLOAT64,
    15: floats.BFLOAT16,
    23: floats.FLOAT8_E5M2,
    24: floats.FLOAT8_E4M3FN,
    25: floats.FLOAT8_E5M2FNUZ,
    26: floats.FLOAT8_E4M3FNUZ,
}
ALWAYS_FINITE = {0, 1, 2, 3, 4, 11, 12, 13, 14, 16, 17, 27, 28, 29}
PLANS, CONSTANT_BUFFERS, INLINE_DELEGATES, SEGMENTS, CONSTANT_SEGMENT, MUTABLE_SEGMENTS, NAMED_DATA = range(1, 8)
VALUES, CHAINS, OPERATORS, DELEGATES = 2, 5, 6, 7  # of a plan
SCALAR_TYPE, SIZES, DATA_INDEX, ALLOCATION, EXTRA = 0, 2, 5, 6, 9  # of a tensor
DOUBLE, TENSOR, KERNEL_CALL = 4, 5, 1  # members of unions
# Their infinite argument is a bound, or a value that is looked for.
BOUND_OPS = {f"aten::{name}" for name in ("clamp", "hardtanh", "eq", "ne", "lt", "le", "gt", "ge")}


def read(path: Path) -> Iterator[Tensor | Unread]:
    file = InFile.whole(path)
    identifier = file.part(4, 4, "the identifier").read()
    if not identifier.startswith(b"ET"):
        raise BadInput("damaged, or not ExecuTorch: the identifier ET12 is missing")
    if identifier != b"ET12":
        yield Unread("a version of ExecuTorch's format other than ET12")
        return
    try:
        yield from _Program(file).read()
    except (struct.error, IndexError, TypeError):
        raise BadInput("truncated or damaged: an offset or an index is out of range") from None


class _Program:
    def __init__(self, file: InFile) -> None:
        buffer = FlatBuffer(file)
        self._root = root = Table.at(buffer, 0)
        base = struct.unpack_from("<Q", buffer.data, 24)[0] if buffer.data[8:10] == b"eh" else 0
        self._segments = [
            file.part(base + each.number(0, "Q"), each.number(1, "Q"), "a segment") for each in root.tables(SEGMENTS)
        ]
        self._named = {each.text(0): self._segments[each.number(1, "I")] for each in root.tables(NAMED_DATA)}
        self._inline = [each.data(0) for each in root.tables(INLINE_DELEGATES)]
        self._mutable = [self._starts(each) for each in root.tables(MUTABLE_SEGMENTS)]
        self._constants = [each.data(0) for each in root.tables(CONSTANT_BUFFERS)]
        if not self._constants and (offsets := root.table(CONSTANT_SEGMENT)):
            self._constants = self._starts(offsets)

    def read(self) -> Iterator[Tensor | Unread]:
        plans = self._root.tables(PLANS)
        if not plans:
            raise BadInput("damaged: the program has no method")
        for plan in plans:
            method, consumers = plan.text(0), _consumers(plan)
            for index, value in enumerate(plan.tables(VALUES)):
                name, kind, content = f"{method}/value{index}", value.number(0, "B"), value.table(1)
                if content and kind == TENSOR:
                    yield from self._tensor(content, name, list(consumers[index]))
                elif content and kind == DOUBLE and not (consumers[index] and consumers[index].keys() <= BOUND_OPS):
                    stored = InMemory(struct.pack("<d", content.number(0, "d")))
                    yield Tensor(name, "weight", floats.FLOAT64, (), stored, list(consumers[index]))
            for index, delegate in enumerate(plan.tables(DELEGATES)):
                yield from self._delegate(delegate, f"{method}/delegate{index}")

    def _starts(self, offsets: Table) -> list[InFile]:
        """From each tensor's first byte to the end of the segment."""
        starts = offsets.numbers(1, "Q")
        segment = self._segments[offsets.number(0, "I")] if len(starts) > 1 else None  # the first is a placeholder
        return [segment.part(start, segment.size - start, "a constant") for start in starts] if segment else []

    def _tensor(self, tensor: Table, name: str, consumers: list[str]) -> Iterator[Tensor | Unread]:
        code, index, extra = tensor.number(SCALAR_TYPE, "b"), tensor.number(DATA_INDEX, "I"), tensor.table(EXTRA)
        name = (extra.text(1) if extra else "") or name
        if extra and extra.number(2, "b"):
            yield Unread(f"{name}: kept in a .ptd file")
        elif index and code in FLOATS:
            mutable = extra.number(0, "Q") if extra else 0
            start = (self._mutable[mutable] if tensor.table(ALLOCATION) else self._constants)[index]
            shape, dtype = tuple(tensor.numbers(SIZES, "i")), FLOATS[code]
            stored = start.part(0, element_count(name, shape) * dtype.size, name)
            yield Tensor(name, "weight", dtype, shape, stored, consumers)
        elif index and code not in ALWAYS_FINITE:
            yield Unread(f"{name}: unknown data type {code}")

    def _delegate(self, delegate: Table, name: str) -> Iterator[Tensor | Unread]:
        backend, place = delegate.text(0), delegate.table(1)
        if backend != "XnnpackBackend" or place is None:
            yield Unread(f"the part that is delegated to {backend}")
            return
        blob = (self._segments if place.number(0, "b") else self._inline)[place.number(1, "I")]
        yield from xnnpack.read(self._root.buffer, blob, self._named, name)


def _consumers(plan: Table) -> dict[int, dict[str, None]]:
    """By value, the operators that take it."""
    operators = [each.text(0) for each in plan.tables(OPERATORS)]
    consumers: dict[int, dict[str, None]] = defaultdict(dict)
    for instruction in (each for chain in plan.tables(CHAINS) for each in chain.tables(2)):
        call = instruction.table(1)
        if call and instruction.number(0, "B") == KERNEL_CALL:
            for value in call.numbers(1, "i"):
                consumers[value][operators[call.number(0, "i")]] = None
    return consumers
