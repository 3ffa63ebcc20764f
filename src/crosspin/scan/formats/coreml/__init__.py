"""Core ML: `.mlpackage` folders and `.mlmodel` files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput
from crosspin.scan.files import inside
from crosspin.scan.formats.coreml.blobs import Blobs
from crosspin.scan.formats.coreml.layers import read_fields
from crosspin.scan.formats.coreml.program import read_program
from crosspin.scan.protobuf import load_schema, parse, unknown_fields
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Tensor, Unread, elide

Model = load_schema("coremltools", "proto", "Model_pb2").Model
MAX_MANIFEST_BYTES = 1 << 20
# These keep their numbers in another file, or in bytes of an unpublished form.
OPAQUE = {"customModel", "gazetteer", "linkedModel", "serializedModel", "textClassifier", "wordEmbedding", "wordTagger"}


class _Item(msgspec.Struct):
    path: str


class _Manifest(msgspec.Struct, rename="camel"):
    item_info_entries: dict[str, _Item]
    root_model_identifier: str


def read(path: Path) -> Iterator[Tensor | Unread]:
    file, blobs = _locate(path)
    yield from _read(file, blobs)
    if path.is_dir():
        yield from (Unread(f"weights/{each.name}: the model does not use this file") for each in blobs.files_unused())


def data_files(path: Path) -> set[Path]:
    file, blobs = _locate(path)
    list(_read(file, blobs))
    return blobs.files_used()


def _locate(path: Path) -> tuple[Path, Blobs]:
    if path.is_dir():
        file = root_model(path)
        return file, Blobs(path.resolve(), file)
    return path, Blobs(path.parent, path)


def _read(file: Path, blobs: Blobs) -> Iterator[Tensor | Unread]:
    model = parse(Model, file)
    unknown = list(unknown_fields(model))
    if model.specificationVersion < 1 or not (model.WhichOneof("Type") or unknown):
        raise BadInput(f"{file.name} is truncated or is not Core ML: it holds no model")
    yield from unknown
    yield from _read_model(model, "", blobs)


def root_model(package: Path) -> Path:
    """Find the file of a package's specification."""
    file = InFile.whole(inside(package, "Manifest.json"))
    if file.size > MAX_MANIFEST_BYTES:
        raise BadInput(f"Manifest.json is larger than the limit of {MAX_MANIFEST_BYTES:,} bytes")
    try:
        manifest = msgspec.json.decode(file.read(), type=_Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"Manifest.json is damaged: {error}") from None
    if manifest.root_model_identifier not in manifest.item_info_entries:
        raise BadInput("Manifest.json is damaged: it does not list its root model")
    return inside(package, str(Path("Data", manifest.item_info_entries[manifest.root_model_identifier].path)))


def _read_model(model: Any, prefix: str, blobs: Blobs) -> Iterator[Tensor | Unread]:
    model_type = model.WhichOneof("Type")
    if model_type is None or model_type in OPAQUE:
        yield Unread(f"{prefix}{model_type or 'model'}: the contents of this type of model cannot be read")
        return
    yield from read_fields(model.description, prefix, "description")  # inputs can have default values
    body = getattr(model, model_type)
    if model_type == "mlProgram":
        yield from read_program(body, prefix, blobs)
    elif model_type.startswith("pipeline"):
        pipeline = body if model_type == "pipeline" else body.pipeline
        for index, member in enumerate(pipeline.models):
            name = pipeline.names[index] if index < len(pipeline.names) else f"model{index}"
            yield from _read_model(member, elide(f"{prefix}{name}/"), blobs)
    else:
        yield from read_fields(body, prefix, model_type)
