"""Seeded values that depend on names alone, so that every release of a library gets the same model."""

from __future__ import annotations

import re
import zlib
from typing import Any, Sequence

import torch

# transformers 5 dropped these levels from some parameters' names.
_WRAPPERS = re.compile(r"\b(text|vision)_model\.")


def stable_name(name: str) -> str:
    return _WRAPPERS.sub("", name)


def noise(name: str, shape: Sequence[int]) -> Any:
    return torch.randn(tuple(shape), generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))


def seeded(model: Any) -> Any:
    """Fill a model's parameters so that activations stay near 1.

    The libraries' own initial values are so small, or zero, that a lost layer or mask would hardly change the output.
    """
    for name, parameter in model.named_parameters():
        values = noise(stable_name(name), parameter.shape)
        if parameter.ndim > 1:
            values *= 1 if name.endswith("embedding.weight") else parameter[0].numel() ** -0.5
        else:
            values = 0.2 * values + name.endswith(".weight")  # a norm's scale lies around 1, a bias around 0
        parameter.data.copy_(values)
    return model.eval()
