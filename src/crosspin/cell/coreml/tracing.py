"""Traces a model into all that its conversion reads."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, ContextManager

import torch

from crosspin.cell.models.weights import stable_name


@dataclasses.dataclass(frozen=True)
class Traced:
    """A TorchScript module, with NumPy inputs and PyTorch's outputs for them under their Core ML names."""

    module: Any
    inputs: dict[str, Any]
    expected: dict[str, Any]


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """Owns a model's tensors but not its submodules.

    The trace is then inlined from the start, as coremltools would make it, and no script class is built per layer.
    """

    def __init__(self, model: Any, run: Callable[..., dict[str, Any]]) -> None:
        super().__init__()
        self._run = run
        for name, tensor in itertools.chain(model.named_parameters(), model.named_buffers()):
            register = self.register_parameter if isinstance(tensor, torch.nn.Parameter) else self.register_buffer
            register(stable_name(name).replace(".", "_"), tensor)

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self._run(*inputs).values())


def trace(
    model: Any,
    forward: Callable[..., dict[str, Any]],
    inputs: dict[str, Any],
    patch: ContextManager[None] | None = None,
) -> Traced:
    """Trace `forward(model, **inputs)`, which returns tensors by name.

    The expected outputs come from a plain call, so a patch or a tracing-only branch that changes them fails parity.
    """

    def run(*tensors: Any) -> dict[str, Any]:
        return forward(model, **dict(zip(inputs, tensors)))

    def record() -> Traced:
        with torch.no_grad():
            expected = run(*inputs.values())
            with patch or contextlib.nullcontext():
                module = torch.jit.trace(_Flat(model, run).eval(), tuple(inputs.values()), check_trace=False)
        return Traced(module, _arrays(inputs), _arrays(expected))

    # torch records the Python stack for every op. A new thread has none of pytest's frames, which halves the time.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(record).result()


def _arrays(tensors: dict[str, Any]) -> dict[str, Any]:
    """Core ML has no 64-bit integers."""
    return {name: (t.int() if t.dtype == torch.int64 else t).detach().numpy() for name, t in tensors.items()}
