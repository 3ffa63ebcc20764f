"""A model with its inputs, in the form that every exporter takes: tensors in, a tuple of tensors out."""

from __future__ import annotations

import dataclasses
from typing import Any, Mapping, Sequence

import torch


@dataclasses.dataclass(frozen=True)
class Subject:
    module: Any
    example: dict[str, Any]  # what it is exported with
    inputs: dict[str, Any]  # other values of the same shapes, which show whether the export froze any
    expected: dict[str, Any]  # the unpatched model's outputs for `inputs`, as arrays
    left_out: tuple[str, ...] = ()  # inputs that the model takes, and with which it did not run

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(self.example.values())

    @property
    def int32_arrays(self) -> dict[str, Any]:
        """The inputs for a runtime that has no 64-bit integers."""
        return {name: (x.int() if x.dtype == torch.int64 else x).numpy() for name, x in self.inputs.items()}


class Positional(torch.nn.Module):  # type: ignore[misc]
    """Takes tensors by position and gives a tuple, as exporters want."""

    def __init__(self, model: Any, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        super().__init__()
        self.model, self._inputs, self._outputs = model, inputs, outputs

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        result = self.model(**nested(dict(zip(self._inputs, tensors))))
        return tuple(result[name] for name in self._outputs)


def float_outputs(model: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Run the model in plain torch, and give the float tensors that it returns by name, as arrays."""
    with torch.no_grad():
        result = model(**nested(inputs))
    outputs = {name: value for name, value in result.items() if torch.is_tensor(value) and value.is_floating_point()}
    expected = {name: tensor.detach().numpy() for name, tensor in outputs.items() if tensor.numel()}
    if not expected or not all(tensor.isfinite().all() for tensor in outputs.values()):
        raise ValueError("it gives no finite output in plain torch")
    return expected


def subject_of(model: Any, example: Mapping[str, Any], inputs: Mapping[str, Any]) -> Subject:
    expected = float_outputs(model, inputs)
    module = Positional(model, list(inputs), list(expected)).eval()
    return Subject(module, _plain_names(example), _plain_names(inputs), {f"out_{k}": v for k, v in expected.items()})


def nested(tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The name `a.b` is the key b of the argument a."""
    arguments: dict[str, Any] = {}
    for name, tensor in tensors.items():
        argument, _, key = name.partition(".")
        arguments[argument] = {**arguments.get(argument, {}), key: tensor} if key else tensor
    return arguments


def _plain_names(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name.rpartition(".")[2]: tensor for name, tensor in tensors.items()}
