"""safetensors: a JSON header, then the tensors. The file holds no graph, so nothing has consumers."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Tensor, Unread

FLOATS = {
    "F16": floats.FLOAT16,
    "BF16": floats.BFLOAT16,
    "F32": floats.FLOAT32,
    "F64": floats.FLOAT64,
    "C64": floats.FLOAT32,
    "F8_E4M3": floats.FLOAT8_E4M3FN,
    "F8_E4M3FNUZ": floats.FLOAT8_E4M3FNUZ,
    "F8_E5M2": floats.FLOAT8_E5M2,
    "F8_E5M2FNUZ": floats.FLOAT8_E5M2FNUZ,
    "F8_E8M0": floats.FLOAT8_E8M0FNU,
}
ALWAYS_FINITE = {"BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F4", "F6_E2M3", "F6_E3M2"}
SCALE_ENDINGS = ("weight_scale", "weight_scale_inv", "input_scale", ".scales")
LENGTH_BYTES = 8


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


def read(path: Path) -> Iterator[Tensor | Unread]:
    file = InFile.whole(path)
    length = int.from_bytes(file.part(0, LENGTH_BYTES, "the header's length").read(), "little")
    header = file.part(LENGTH_BYTES, length, "the header")
    for name, entry in _entries(header).items():
        start, end = entry.data_offsets
        if entry.dtype in FLOATS:
            data = file.part(LENGTH_BYTES + length + start, end - start, name)
            shape = (*entry.shape, 2) if entry.dtype == "C64" else entry.shape
            yield Tensor(name, "scale" if name.endswith(SCALE_ENDINGS) else "weight", FLOATS[entry.dtype], shape, data)
        elif entry.dtype not in ALWAYS_FINITE:
            yield Unread(f"{name}: unknown data type {entry.dtype}")


def _entries(header: InFile) -> dict[str, _Entry]:
    """The library checks the header against the file, but keeps the tensors' offsets to itself."""
    try:
        with safe_open(header.path, framework="numpy") as checked:
            names = checked.offset_keys()
        entries = msgspec.json.decode(header.read(), type=dict[str, msgspec.Raw])
        return {name: msgspec.json.decode(entries[name], type=_Entry) for name in names}
    except (SafetensorError, msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"truncated or damaged: {error}") from None
