"""Find the tensors that hold inf or NaN in model files. NumPy and the schemas load on the first scan."""

from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan.folders import model_files, unmet_declaration
from crosspin.scan.formats import SUFFIXES
from crosspin.scan.identify import identify
from crosspin.scan.result import FileScan, Overflow

__all__ = ["FileScan", "Overflow", "model_files", "scan_file"]


def scan_file(path: Path) -> FileScan:
    """Scan one model. Raises BadInput, naming the path, if it is damaged or does not look like a model."""
    try:
        return _scan(path)
    except (BadInput, OSError) as error:
        raise BadInput(f"{path}: {error}") from None


def _scan(path: Path) -> FileScan:
    from crosspin.scan.examine import examine

    found = identify(path)
    if found is None and path.is_dir():
        if declaration := unmet_declaration(path):
            raise BadInput(f"{declaration.file.name} declares a model, but its weights are missing")
        raise BadInput("is a folder, not a model")
    if found is None:
        raise BadInput(f"not a model format that crosspin reads ({SUFFIXES})")
    if found.why_unread:
        unread = (found.why_unread,)
        return FileScan(path=str(path), format=found.name, complete=False, unread=unread, findings=(), warnings=())
    return examine(path, found.name)
