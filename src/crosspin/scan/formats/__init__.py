"""The formats. Each is a module here with `read(path) -> Iterator[Tensor | Unread]`, which raises BadInput on damage."""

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
    if path.suffix.lower() not in MODULE_BY_SUFFIX:
        raise BadInput(f"not a model format that crosspin reads ({SUFFIXES})")
    return MODULE_BY_SUFFIX[path.suffix.lower()]


def model_files(folder: Path) -> Iterator[Path]:
    """The models under a folder, in a fixed order. A package is one model, and is not entered."""
    if folder.suffix.lower() in FOLDER_SUFFIXES:
        yield folder
        return
    for parent, folders, files in os.walk(folder):
        packages = [name for name in folders if Path(name).suffix.lower() in FOLDER_SUFFIXES]
        folders[:] = sorted(set(folders) - set(packages))
        for name in sorted(files + packages):
            if Path(name).suffix.lower() in MODULE_BY_SUFFIX:
                yield Path(parent, name)
