"""Reading protobuf files with a library's schema, without importing the library."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from crosspin.errors import BadInput
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Unread

MAX_MESSAGE_BYTES = 2**31 - 1  # protobuf's own limit


def load_schema(package: str, folder: str, module: str) -> Any:
    """Import a generated module under an alias. Importing coremltools itself would load torch, if present."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {package!r}")
    alias = ModuleSpec(f"_crosspin_{package}_schema", None, is_package=True)
    alias.submodule_search_locations = [str(Path(spec.origin).parent / folder)]
    sys.modules.setdefault(alias.name, importlib.util.module_from_spec(alias))
    return importlib.import_module(f"{alias.name}.{module}")


def parse(message_type: Any, path: Path, read: Callable[[InFile], bytes] = InFile.read) -> Any:
    file = InFile.whole(path)
    if file.size > MAX_MESSAGE_BYTES:
        raise BadInput(f"{path.name} is larger than the 2 GiB that a protobuf message can be")
    try:
        return message_type.FromString(read(file))
    except (DecodeError, RecursionError, ValueError):
        raise BadInput(f"{path.name} is truncated, damaged or of another format: it does not parse") from None


def children(field: Any, value: Any) -> list[tuple[str, Any]]:
    """The values of a field, whether it is single, repeated or a map, each with its path."""
    if isinstance(value, Mapping):
        return [(f"{field.name}[{key}]", value[key]) for key in sorted(value)]
    if field.is_repeated:
        return [(f"{field.name}[{index}]", item) for index, item in enumerate(value)]
    return [(field.name, value)]


def unknown_fields(message: Any) -> Iterator[Unread]:
    """Fields from a newer schema than the installed one. Any of them could hold numbers."""
    for number in sorted({field.field_number for field in UnknownFieldSet(message)}):
        yield Unread(f"field {number} of {message.DESCRIPTOR.name}, which the installed schema does not know")
    for field in _message_fields(message.DESCRIPTOR):  # ListFields would copy the weights
        if field.is_repeated or message.HasField(field.name):
            for _, child in children(field, getattr(message, field.name)):
                if isinstance(child, Message):
                    yield from unknown_fields(child)


@cache
def _message_fields(descriptor: Any) -> list[Any]:
    return [field for field in descriptor.fields if field.message_type]
