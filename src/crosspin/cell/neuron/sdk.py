"""Tells a missing Neuron SDK from any other failure to import optimum-neuron."""

from __future__ import annotations

from crosspin.cell.failures import root_cause

SDK_MODULES = frozenset(
    {"libneuronxla", "neuronx_distributed", "neuronxcc", "torch_neuron", "torch_neuronx", "transformers_neuronx"}
)


def missing_sdk_module(error: BaseException) -> str | None:
    """The SDK's top-level module whose absence caused `error`. A missing submodule means a wrong SDK, not none."""
    cause = root_cause(error)
    if isinstance(cause, ModuleNotFoundError) and cause.name in SDK_MODULES:
        return cause.name
    return None
