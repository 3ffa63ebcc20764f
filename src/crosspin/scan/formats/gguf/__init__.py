"""GGUF: float tensors, and the scales and offsets of quantized ones."""

from collections.abc import Iterator
from pathlib import Path

from gguf import GGML_QUANT_SIZES

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.formats.gguf.blocks import FIELDS, BlockField, field_type
from crosspin.scan.formats.gguf.header import Entry, Header, read_header
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Tensor, Unread, element_count

TYPES = {int(code): (code.name, *sizes) for code, sizes in GGML_QUANT_SIZES.items()}  # values and bytes in a block
FLOATS = {"F16": floats.FLOAT16, "BF16": floats.BFLOAT16, "F32": floats.FLOAT32, "F64": floats.FLOAT64}
ALWAYS_FINITE = {"I8", "I16", "I32", "I64", "NVFP4"}  # every pattern of an NVFP4 scale decodes to a number
VERSIONS = {2, 3}


def read(path: Path) -> Iterator[Tensor | Unread]:
    file = InFile.whole(path)
    start = file.part(0, 8, "the signature and version").read()
    if not start.startswith(b"GGUF"):
        raise BadInput("damaged, or not GGUF: the signature is missing")
    if int.from_bytes(start[4:], "little") not in VERSIONS:
        yield Unread("a big-endian GGUF file, or one of a version other than 2 and 3")
        return
    with path.open("rb") as stream:
        stream.seek(len(start))
        try:
            header = read_header(stream, file.size)
        except RecursionError:
            raise BadInput("damaged: its settings are nested without end") from None
    yield from _read_tensors(file, header)


def _read_tensors(file: InFile, header: Header) -> Iterator[Tensor | Unread]:
    unknown = [entry for entry in header.entries if entry.type_code not in TYPES]
    yield from (Unread(f"{entry.name}: unknown data type {entry.type_code}") for entry in unknown)
    data = {entry: _locate(entry, file, header) for entry in header.entries if entry.type_code in TYPES}
    if sum(span.size for span in data.values()) > file.size:
        raise BadInput("damaged: its tensors overlap")
    for entry, span in data.items():
        yield from _read_tensor(entry, span)
    end = max((span.offset + span.size for span in data.values()), default=header.data_start)
    if file.size - end >= header.alignment and not unknown:
        yield Unread(f"{file.size - end:,} bytes after the last tensor")


def _locate(entry: Entry, file: InFile, header: Header) -> InFile:
    _, block_values, block_bytes = TYPES[entry.type_code]
    row = entry.shape[-1] if entry.shape else 1
    if row % block_values:
        raise BadInput(f"damaged: the rows of {entry.name} are not whole blocks")
    size = element_count(entry.name, entry.shape) // block_values * block_bytes
    return file.part(header.data_start + entry.offset, size, entry.name)


def _read_tensor(entry: Entry, data: InFile) -> Iterator[Tensor | Unread]:
    type_name, block_values, block_bytes = TYPES[entry.type_code]
    if type_name in FLOATS:
        yield Tensor(entry.name, "weight", FLOATS[type_name], entry.shape, data)
    elif type_name in FIELDS:
        shape = (*entry.shape[:-1], entry.shape[-1] // block_values)
        for kind, position in FIELDS[type_name].items():
            yield Tensor(entry.name, kind, field_type(type_name), shape, BlockField(data, block_bytes, position))
    elif type_name not in ALWAYS_FINITE:
        yield Unread(f"{entry.name}: the scales of the type {type_name}")
