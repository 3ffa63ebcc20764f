"""What a format's reader yields."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from crosspin.errors import BadInput
from crosspin.scan.floats import FloatType
from crosspin.scan.storage import Storage

MAX_RANK = 64  # NumPy's limit


@dataclass(frozen=True)
class Tensor:
    name: str
    kind: str
    dtype: FloatType
    shape: tuple[int, ...]
    storage: Storage
    consumers: Collection[str] = ()

    def __post_init__(self) -> None:
        check_size(self.name, self.shape, 8 * self.dtype.size, self.storage.nbytes(self.dtype))


@dataclass(frozen=True)
class Unread:
    """A part of a model that may hold numbers, in a form that the reader does not know."""

    what: str


def element_count(name: str, shape: Sequence[int]) -> int:
    if len(shape) > MAX_RANK or any(size < 0 for size in shape):
        raise BadInput(f"damaged: {name} has a negative dimension, or more than {MAX_RANK} dimensions")
    return math.prod(shape)


def check_size(name: str, shape: Sequence[int], bits_each: int, stored: int) -> None:
    needed = (element_count(name, shape) * bits_each + 7) // 8
    if stored != needed:
        raise BadInput(
            f"damaged: {name} has the shape {list(shape)}, which takes {needed:,} bytes, but holds {stored:,}"
        )


def op_label(op_type: str, name: str) -> str:
    return f"{op_type} ({name})" if name else op_type
