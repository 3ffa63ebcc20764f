"""Moves a matrix to a new cutoff: its locks first, then its file."""

import tomlkit
from msgspec.structs import replace

from crosspin.files import write_atomically
from crosspin.matrix.model import Matrix
from crosspin.project import Project
from crosspin.relock import Relocked, relock


def advance(project: Project, matrix: Matrix, cutoff: str) -> Relocked:
    """An outage leaves both files as they were. Afterwards, `project` is out of date."""
    relocked = relock(project, replace(matrix, file=replace(matrix.file, cutoff=cutoff)))
    if cutoff != matrix.file.cutoff:
        document = tomlkit.parse(matrix.path.read_bytes().decode("utf-8-sig"))
        key = next(key for key in document if key.strip().lower() == "cutoff")
        document[key] = tomlkit.datetime(cutoff)
        write_atomically(matrix.path, document.as_string().encode())
    return relocked
