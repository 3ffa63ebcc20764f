"""Search what a pickle describes for tensors and arrays, and name each by the keys that lead to it."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.arrays import read_array
from crosspin.scan.formats.pytorch.pickles import PERSISTENT, Global, Object
from crosspin.scan.storage import InMemory, Numbers
from crosspin.scan.tensor import MAX_RANK, Tensor, Unread, elide

REBUILD_TENSOR = re.compile(r"torch\._utils\._rebuild_(tensor(_v[23])?|qtensor)")
REBUILD_PARAMETER = re.compile(r"torch\._utils\._rebuild_parameter(_with_state)?|torch\.jit\._pickle\.\w+")
NUMPY_CODE = re.compile(r"[biufcSUOVmM]\d{1,6}")
MODULE_TABLES = {"_modules", "_parameters", "_buffers"}  # left out of names, as `state_dict` leaves them out
MAX_PLAIN_BYTES = 64  # enough for a number or a hash


@dataclass(frozen=True)
class View:
    """A tensor, as a window on a storage. The shape is None for a storage that was saved by itself."""

    name: str
    key: str
    type_name: str
    offset: int = 0
    shape: tuple[int, ...] | None = None
    strides: tuple[int, ...] = ()


def search(root: Any, root_name: str) -> Iterator[View | Tensor | Unread]:
    pending, seen = deque([(root_name, root)]), set()
    while pending:
        name, value = pending.popleft()
        label = name or "(the saved object)"
        if view := _view(label, value):  # before the check below, so that tied weights get both names
            yield view
        if id(value) in seen:
            continue
        seen.add(id(value))
        yield from _inline_numbers(label, value)
        pending.extend((_joined(name, key), child) for key, child in _children(value))


def _view(name: str, value: Any) -> View | None:
    if not isinstance(value, Object):
        return None
    if value.function == PERSISTENT:
        return View(name, *_storage(name, value))
    if not REBUILD_TENSOR.fullmatch(value.function):
        return None
    match value.args:
        case (storage, int(offset), shape, strides, *rest) if _is_shape(shape) and _is_shape(strides):
            key, type_name = _storage(name, storage)
            # Newer types, such as float8, lie in an untyped storage and are named by the tensor.
            type_name = next((each.name for each in rest if isinstance(each, Global)), type_name)
            if len(shape) == len(strides) and _is_shape((offset,)):
                return View(name, key, type_name, offset, shape, strides)
    raise BadInput(f"damaged: {name} has no valid offset, shape and strides")


def _storage(name: str, value: Any) -> tuple[str, str]:
    match value:
        case Object(args=(("storage", Global(type_name), str(key), *_),)):
            return key, type_name
    raise BadInput(f"damaged: {name} names no storage")


def _is_shape(value: Any) -> bool:
    if not isinstance(value, tuple) or len(value) > MAX_RANK:
        return False
    return all(isinstance(size, int) and 0 <= size < 2**63 for size in value)


def _inline_numbers(name: str, value: Any) -> Iterator[Tensor | Unread]:
    match value:
        case (Global("torch.per_tensor_affine" | "torch.per_tensor_symmetric"), float(scale), *_):
            yield Tensor(name, "scale", floats.FLOAT64, (), Numbers([scale]))
        case Object(function="torch._utils._rebuild_meta_tensor_no_storage"):
            yield Unread(f"{name}: a tensor on the meta device, saved without its values")
        case Object() if _is_array(value):
            yield from _array(name, value)
        case Object(function="numpy.ma.core._mareconstruct" | "array._array_reconstructor"):
            yield Unread(f"{name}: a masked array or an `array.array`")
        case Object() if scales := _module_scales(value):
            yield Tensor(_joined(name, "scale"), "scale", floats.FLOAT64, (), Numbers(scales))
        case list() | tuple() | Object() if numbers := _floats(value.items if isinstance(value, Object) else value):
            yield Tensor(name, "attribute", floats.FLOAT64, (len(numbers),), Numbers(numbers))
        case bytes() | bytearray() if len(value) > MAX_PLAIN_BYTES:
            yield Unread(f"{name}: {len(value):,} bytes of an unknown form")


def _module_scales(attributes: Object) -> list[float]:
    """A quantized module keeps its output's scale as a plain number, beside its zero point."""
    named = {key: value for key, value in attributes.pairs if isinstance(key, str)}
    return _floats([named.get("scale")]) if "zero_point" in named else []


def _floats(values: Sequence[Any]) -> list[float]:
    """Python's floats, and NumPy's."""
    found = []
    for value in values:
        match value:
            case float():
                found.append(value)
            case Object(args=(Object(args=(code, *_), state=(_, "<" | ">" as order, *_)), bytes(data))):
                if value.function.endswith(".scalar") and code in ("f2", "f4", "f8") and len(data) == int(code[1]):
                    found.append(float(np.frombuffer(data, order + code)[0]))
    return found


def _is_array(value: Object) -> bool:
    return value.function.startswith("numpy.") and value.function.endswith(("._reconstruct", "._frombuffer"))


def _array(name: str, array: Object) -> Iterator[Tensor | Unread]:
    match array.state:
        case (_, shape, Object(args=(str(code), *_), state=(_, "<" | ">" | "|" as order, *_)), _, bytes(data)):
            if _is_shape(shape) and NUMPY_CODE.fullmatch(code):
                try:
                    dtype = np.dtype(order + code)
                except TypeError:
                    raise BadInput(f"damaged: {name} has the data type {code}") from None
                yield from read_array(name, dtype, shape, InMemory(data))
                return
    yield Unread(f"{name}: a NumPy array of objects, or in an unknown form")


def _children(value: Any) -> list[tuple[Any, Any]]:
    """The values inside a value, each with its key. The key None adds nothing to the name."""
    if isinstance(value, list | tuple):
        return list(enumerate(value))
    if not isinstance(value, Object) or value.function == PERSISTENT or _is_array(value):
        return []
    args: list[tuple[Any, Any]] = list(enumerate(value.args))
    if REBUILD_TENSOR.fullmatch(value.function):
        args = [(None, each) for each in value.args[4:]]  # these hold a quantized tensor's scales
    elif REBUILD_PARAMETER.fullmatch(value.function):
        args = [(None, each) for each in value.args]
    keys = [("(key)", key) for key, _ in value.pairs if not isinstance(key, str)]
    return [*args, *enumerate(value.items), *value.pairs, *keys, (None, value.state)]


def _joined(name: str, key: Any) -> str:
    if key is None:
        return name
    if isinstance(key, int) and key.bit_length() <= 64:
        key = str(key)
    if not isinstance(key, str):
        key = "?"
    if key in MODULE_TABLES:
        return name
    return elide(f"{name}.{key}" if name else key)
