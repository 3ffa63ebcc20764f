"""Find the tensors that hold inf or NaN in model files. NumPy and the schemas load on the first scan."""

from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan.formats import format_of, model_files
from crosspin.scan.result import FileScan, Overflow

__all__ = ["FileScan", "Overflow", "model_files", "scan_file"]


def scan_file(path: Path) -> FileScan:
    """Scan one model. Raises BadInput, naming the path, if it is damaged or of no known format."""
    from crosspin.scan.examine import examine

    try:
        return examine(path, format_of(path))
    except (BadInput, OSError) as error:
        raise BadInput(f"{path}: {error}") from None
