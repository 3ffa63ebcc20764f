"""The ways in which ONNX stores numbers: raw bytes, typed fields, sparse values and external files."""

import re
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.files import inside
from crosspin.scan.protobuf import load_schema
from crosspin.scan.storage import InFile, InMemory, Numbers, Storage
from crosspin.scan.tensor import Tensor, Unread, element_count

SCHEMA = load_schema("onnx", ".", "onnx_ml_pb2")
TYPE_NAMES = {code: name for name, code in SCHEMA.TensorProto.DataType.items()}
FLOATS = {
    "FLOAT16": floats.FLOAT16,
    "BFLOAT16": floats.BFLOAT16,
    "FLOAT": floats.FLOAT32,
    "DOUBLE": floats.FLOAT64,
    "COMPLEX64": floats.FLOAT32,
    "COMPLEX128": floats.FLOAT64,
    "FLOAT8E4M3FN": floats.FLOAT8_E4M3FN,
    "FLOAT8E4M3FNUZ": floats.FLOAT8_E4M3FNUZ,
    "FLOAT8E5M2": floats.FLOAT8_E5M2,
    "FLOAT8E5M2FNUZ": floats.FLOAT8_E5M2FNUZ,
    "FLOAT8E8M0": floats.FLOAT8_E8M0FNU,
}
ALWAYS_FINITE = re.compile(r"BOOL|STRING|(?:U?INT|FLOAT(?=[46]E))(?P<bits>\d+).*")
OWN_FILE = uuid.uuid4().hex  # stands for the model's own file, as a location that no model names
TYPED_FIELDS = {8: "double_data", 4: "float_data", 2: "int32_data", 1: "int32_data"}  # by bytes per value


def text(value: str | bytes) -> str:
    """ONNX's schema is proto2, which hands over a string that is not UTF-8 as bytes."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


class Values:
    def __init__(self, model: Path) -> None:
        self._folder = model.parent
        self._files = {OWN_FILE: InFile.whole(model)}

    def files_used(self) -> set[Path]:
        return {file.path for location, file in self._files.items() if location != OWN_FILE}

    def read(self, message: Any, name: str, kind: str, consumers: Collection[str]) -> Iterator[Tensor | Unread]:
        if message.DESCRIPTOR.name == "AttributeProto":
            shape = (len(message.floats),) if message.floats else ()
            yield Tensor(name, kind, floats.FLOAT32, shape, Numbers(message.floats or [message.f]), consumers)
        elif message.DESCRIPTOR.name == "SparseTensorProto":
            yield from self._tensor(message.values, name, kind, consumers)
            yield from self._tensor(message.indices, f"{name}.indices", kind, consumers)
        else:
            yield from self._tensor(message, name, kind, consumers)

    def _tensor(self, tensor: Any, name: str, kind: str, consumers: Collection[str]) -> Iterator[Tensor | Unread]:
        type_name = TYPE_NAMES.get(tensor.data_type, "")
        shape = (*tensor.dims, 2) if type_name.startswith("COMPLEX") else tuple(tensor.dims)
        is_external = tensor.data_location == tensor.EXTERNAL
        if finite := ALWAYS_FINITE.fullmatch(type_name):
            if is_external:  # so that a missing or truncated file is noticed
                self._external(tensor, name, element_count(name, shape) * int(finite["bits"] or 8))
        elif type_name not in FLOATS:
            yield Unread(f"{name}: unknown data type {tensor.data_type}")
        elif tensor.HasField("segment"):
            yield Unread(f"{name}: stored in segments")
        else:
            dtype = FLOATS[type_name]
            storage: Storage
            if is_external:
                storage = self._external(tensor, name, element_count(name, shape) * 8 * dtype.size)
            elif raw := tensor.raw_data:
                storage = InMemory(raw)
            else:
                storage = Numbers(getattr(tensor, TYPED_FIELDS[dtype.size]))
            yield Tensor(name, kind, dtype, shape, storage, consumers)

    def _external(self, tensor: Any, name: str, bits: int) -> InFile:
        entries = {text(entry.key): text(entry.value) for entry in tensor.external_data}
        try:
            location = entries["location"]
            offset, length = int(entries.get("offset", 0)), int(entries.get("length", (bits + 7) // 8))
        except (KeyError, ValueError):
            raise BadInput(f"damaged: the external data of {name} has no valid location, offset and length") from None
        if location not in self._files:
            self._files[location] = InFile.whole(inside(self._folder, location))
        return self._files[location].part(offset, length, name)
