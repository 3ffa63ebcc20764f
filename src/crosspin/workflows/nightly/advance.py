"""Moves a matrix to a new cutoff: its locks first, then its file."""

import tomlkit
from msgspec.structs import replace

from crosspin.matrix.model import Matrix
from crosspin.utils.files import write_atomically
from crosspin.workflows.lock import Relocked, relock
from crosspin.workflows.nightly.sampling import waiting_cells
from crosspin.workflows.workspace import Workspace


def advance(workspace: Workspace, matrix: Matrix, cutoff: str, max_age_days: int) -> Relocked:
    """Move it. An outage leaves both files as they were. Afterwards, `workspace` is out of date."""
    waiting = waiting_cells(workspace, matrix, cutoff, max_age_days)
    relocked = relock(workspace, replace(matrix, file=replace(matrix.file, cutoff=cutoff)), waiting=waiting)
    if cutoff != matrix.file.cutoff:
        document = tomlkit.parse(matrix.path.read_bytes().decode("utf-8-sig"))
        key = next(key for key in document if key.strip().lower() == "cutoff")
        document[key] = tomlkit.datetime(cutoff)
        write_atomically(matrix.path, document.as_string().encode())
    return relocked
