"""What a format's reader yields."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from crosspin.errors import BadInput
from crosspin.scan.floats import FloatType
from crosspin.scan.storage import Storage

MAX_RANK = 64  # NumPy's limit
MAX_LABEL = 1000


@dataclass(frozen=True)
class Tensor:
    name: str
    kind: str
    dtype: FloatType
    shape: tuple[int, ...]
    storage: Storage
    consumers: Collection[str] = ()
    producer: str = ""
    cause: str = ""  # given only if the reader knows what the data cannot show

    def __post_init__(self) -> None:
        needed, stored = element_count(self.name, self.shape) * self.dtype.size, self.storage.nbytes(self.dtype)
        if stored != needed:
            raise BadInput(
                f"damaged: {self.name} has the shape {list(self.shape)}, so {needed:,} bytes, but holds {stored:,}"
            )


@dataclass(frozen=True)
class Unread:
    """A part of a model that may hold numbers, in a form that the reader does not know."""

    what: str


def element_count(name: str, shape: Sequence[int]) -> int:
    if len(shape) > MAX_RANK or any(size < 0 for size in shape):
        raise BadInput(f"damaged: {name} has a negative dimension, or more than {MAX_RANK} dimensions")
    return math.prod(shape)


def elide(name: str) -> str:
    """Bound a name that is about to be repeated in many others."""
    return name if len(name) <= MAX_LABEL else f"{name[: MAX_LABEL // 2]}...{name[-MAX_LABEL // 2 + 3 :]}"


def op_label(op_type: str, name: str) -> str:
    return f"{elide(op_type)} ({elide(name)})" if name else elide(op_type)
