"""NumPy: a `.npy` file is a header and one array, and a `.npz` file is a zip of those."""

import io
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

from numpy.lib import format as npy

from crosspin.errors import BadInput
from crosspin.scan.archive import Member, first_bytes, is_zip, open_members
from crosspin.scan.arrays import read_array
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Tensor, Unread, element_count

MAX_HEADER_BYTES = 1 << 14  # NumPy itself refuses more than 10,000
# Version 3 differs from 2 only in how the names of a record's fields are encoded.
HEADER_READERS = {1: npy.read_array_header_1_0, 2: npy.read_array_header_2_0, 3: npy.read_array_header_2_0}


def read(path: Path) -> Iterator[Tensor | Unread]:
    file = InFile.whole(path)
    if not is_zip(file):
        yield from _read_npy(path.stem, file)
        return
    members, unread = open_members(path)
    yield from unread
    for name, member in members.items():
        if name.endswith(".npy"):
            yield from _read_npy(name.removesuffix(".npy"), member)
        else:
            yield Unread(f"{name}: not an array")


def _read_npy(name: str, data: Member) -> Iterator[Tensor | Unread]:
    header = io.BytesIO(first_bytes(data, MAX_HEADER_BYTES))
    try:
        version, _ = npy.read_magic(header)
        if version not in HEADER_READERS:
            yield Unread(f"{name}: unknown version {version} of the format")
            return
        shape, _, dtype = HEADER_READERS[version](header)  # the order of the values changes no count
    except (ValueError, TypeError, IndexError, SyntaxError, TokenError, RecursionError) as error:
        raise BadInput(f"truncated or damaged: the header of {name}: {error}") from None
    available = data.size - header.tell()
    size = available if dtype.hasobject else element_count(name, shape) * dtype.itemsize
    yield from read_array(name, dtype, shape, data.part(header.tell(), size, name))
    if size < available:  # as when `numpy.save` is called twice on one open file
        yield Unread(f"{name}: {available - size:,} bytes after the array")
