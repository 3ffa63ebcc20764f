"""Each format is a module here with `read(path) -> Iterator[Tensor | Unread]`, which raises BadInput on damage."""

import os
from collections.abc import Iterator
from pathlib import Path

from crosspin.errors import BadInput

MODULE_BY_SUFFIX = {
    ".mlpackage": "coreml",
    ".mlmodel": "coreml",
    ".onnx": "onnx",
    ".safetensors": "safetensors",
    ".tflite": "tflite",
}
FOLDER_SUFFIXES = {".mlpackage"}
SUFFIXES = ", ".join(MODULE_BY_SUFFIX)


def format_of(path: Path) -> str:
    if not path.exists():
        raise BadInput("no such file or folder")
    if path.is_dir() and path.suffix.lower() not in FOLDER_SUFFIXES:
        raise BadInput("is a folder, not a model" if os.access(path, os.R_OK) else "this folder cannot be read")
    if path.suffix.lower() not in MODULE_BY_SUFFIX:
        raise BadInput(f"not a model format that crosspin reads ({SUFFIXES})")
    return MODULE_BY_SUFFIX[path.suffix.lower()]


def model_files(folder: Path) -> Iterator[Path]:
    """The models under a folder, in a fixed order. A package is one model, and is not entered."""
    if folder.suffix.lower() in FOLDER_SUFFIXES:
        yield folder
        return
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        packages = [name for name in folders if Path(name).suffix.lower() in FOLDER_SUFFIXES]
        folders[:] = sorted(set(folders) - set(packages))
        for name in sorted(files + packages):
            if Path(name).suffix.lower() in MODULE_BY_SUFFIX:
                yield Path(parent, name)
    yield from (Path(error.filename) for error in errors)  # may hide models, so `scan_file` gets to refuse it
