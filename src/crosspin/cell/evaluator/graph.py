"""A model as a list of ops, whatever its format."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping, Sequence


class NotEvaluated(Exception):
    """The model holds something that the evaluator cannot run."""


@dataclasses.dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: tuple[int | str, ...]  # a size that is free has its name, its usual value as text, or ""
    is_image: bool = False  # whether it takes pixels from 0 to 255


@dataclasses.dataclass(frozen=True, eq=False)
class Op:
    """One step of a model. `compute` takes an array for each of `reads`, and its floats are float32 both ways."""

    name: str
    type: str
    reads: Sequence[str]
    writes: Sequence[str]
    compute: Callable[[list[Any]], Sequence[Any]]
    is_half: bool  # whether the model declares its result as fp16
    module: str = ""
    only_if: Sequence[tuple[str, bool]] = ()  # the conditions of the branches that it lies in


@dataclasses.dataclass(frozen=True)
class Graph:
    inputs: Sequence[Input]
    constants: Mapping[str, Callable[[], Any]]  # each is read anew when an op needs it, and not kept
    ops: Sequence[Op]
    outputs: Sequence[str]
    is_quantized: bool = False  # whether it computes on integer activations
    clamps_constants: bool = True  # whether the format's converter to fp16 clamps a large constant, or makes it inf
    left_out: Sequence[str] = ()  # the model's other functions

    @property
    def is_float32(self) -> bool:
        """Whether the model has yet to be converted to fp16."""
        return not self.is_quantized and not any(op.is_half and op.reads for op in self.ops)
