"""An ML program's weight files. The layout is that of MILBlob/Blob/StorageFormat.hpp in coremltools."""

import struct
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan.files import inside, real_path
from crosspin.scan.storage import InFile

RECORD = struct.Struct("<IIQQ")  # sentinel, data type, size of the data, offset of the data
SENTINEL = 0xDEADBEEF
HEADER_BYTES = 64  # a model without weights still gets a file of this size


class Blobs:
    def __init__(self, folder: Path, model_file: Path) -> None:
        self._folder = folder
        self._model_folder = model_file.parent.relative_to(folder)
        self._files: dict[str, InFile] = {}

    def files_used(self) -> set[Path]:
        return {file.path for file in self._files.values()}

    def files_unused(self) -> list[Path]:
        """The weight files that hold data, though nothing has asked for it."""
        used = {real_path(path) for path in self.files_used()}
        folder = self._folder / self._model_folder / "weights"
        used.add(real_path(folder / "weight.bin"))  # coremltools carries this one along, whether or not it is needed
        files = folder.glob("[!.]*")
        return sorted(file for file in files if real_path(file) not in used and file.stat().st_size > HEADER_BYTES)

    def find(self, file_name: str, offset: int, tensor: str) -> InFile:
        if file_name not in self._files:
            relative = self._model_folder / file_name.removeprefix("@model_path/")
            self._files[file_name] = InFile.whole(inside(self._folder, str(relative)))
        file = self._files[file_name]
        sentinel, _, size, start = RECORD.unpack(file.part(offset, RECORD.size, f"the record of {tensor}").read())
        if sentinel != SENTINEL:
            raise BadInput(f"{file.path.name} is damaged: there is no record of {tensor} at byte {offset:,}")
        return file.part(start, size, tensor)
