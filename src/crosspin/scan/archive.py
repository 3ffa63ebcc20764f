"""The members of a zip file, as storages. Nothing is unpacked to disk, or held in memory whole."""

import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crosspin.errors import BadInput
from crosspin.scan.files import ZIP_ERRORS
from crosspin.scan.floats import FloatType
from crosspin.scan.storage import CHUNK_BYTES, Bits, InFile
from crosspin.scan.tensor import Unread

LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, length of the name, length of the extra field
ENCRYPTED = 0x41  # either of the two flags


@dataclass(frozen=True)
class Compressed:
    """A stretch of a compressed member. The archive closes when the last of these is dropped."""

    archive: zipfile.ZipFile
    member: zipfile.ZipInfo
    offset: int
    size: int

    def part(self, offset: int, size: int, what: str) -> "Compressed":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise BadInput(f"truncated or damaged: {what} does not fit in {self.member.filename}")
        return replace(self, offset=self.offset + offset, size=size)

    def read(self) -> bytes:
        return b"".join(self._unpacked())

    def nbytes(self, dtype: FloatType) -> int:
        return self.size

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        return (np.frombuffer(data, dtype.bits) for data in self._unpacked())

    def _unpacked(self) -> Iterator[bytes]:
        try:
            with self.archive.open(self.member) as stream:
                stream.seek(self.offset)
                for start in range(0, self.size, CHUNK_BYTES):
                    wanted = min(CHUNK_BYTES, self.size - start)
                    data = stream.read(wanted)
                    if len(data) < wanted:
                        raise BadInput(f"truncated or damaged: {self.member.filename} ends early")
                    yield data
        except ZIP_ERRORS as error:
            raise BadInput(f"truncated or damaged: {self.member.filename}: {error}") from None


Member = InFile | Compressed


def is_zip(file: InFile) -> bool:
    return first_bytes(file, 2) == b"PK"


def first_bytes(data: Member, limit: int) -> bytes:
    return data.part(0, min(limit, data.size), "the header").read()


def open_members(path: Path) -> tuple[dict[str, Member], list[Unread]]:
    """The members by name, and those that cannot be opened."""
    file = InFile.whole(path)
    try:
        archive = zipfile.ZipFile(path)
    except ZIP_ERRORS as error:
        raise BadInput(f"truncated or damaged: {error}") from None
    if sum(info.compress_size for info in archive.infolist()) > file.size:
        raise BadInput("truncated or damaged: its members are larger than the file")
    members: dict[str, Member] = {}
    unread = []
    if start := min((info.header_offset for info in archive.infolist()), default=0):  # as after two saves to one file
        unread.append(Unread(f"{start:,} bytes before the last archive in the file"))
    for info in archive.infolist():
        if info.filename.endswith("/") and not info.file_size:
            continue
        if info.filename in members:
            unread.append(Unread(f"{info.filename}: a second member of this name"))
        elif info.flag_bits & ENCRYPTED:
            unread.append(Unread(f"{info.filename}: encrypted"))
        elif info.compress_type == zipfile.ZIP_STORED:
            members[info.filename] = _stored(file, info)
        elif info.compress_type == zipfile.ZIP_DEFLATED:
            members[info.filename] = Compressed(archive, info, 0, info.file_size)
        else:  # zipfile puts no bound on the memory that the other methods take
            unread.append(Unread(f"{info.filename}: compressed with a method other than deflate"))
    return members, unread


def _stored(file: InFile, info: zipfile.ZipInfo) -> InFile:
    header = file.part(info.header_offset, LOCAL_HEADER.size, f"the header of {info.filename}")
    signature, name_length, extra_length = LOCAL_HEADER.unpack(header.read())
    if signature != b"PK\x03\x04":
        raise BadInput(f"damaged: {info.filename} is not where the archive's directory says")
    return file.part(header.offset + header.size + name_length + extra_length, info.file_size, info.filename)
