"""Loads a model of transformers or diffusers with a `quantization_config`, and tells what came of it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import torch

_NOT_OFFERED = re.compile(
    r"module (transformers|diffusers) has no attribute \w+Config|GPU is needed|CUDA is required"
    r"|requires a CUDA compatible GPU"
    r"|requires quanto library"  # the package that came before optimum-quanto
    r"|accelerate` and the latest version of bitsandbytes|None of the available devices"  # older words for no GPU
)


def load(kind: Any, folder: Path, **options: Any) -> Any:
    place = {"device_map": "cpu"} if kind.__module__.startswith("transformers.") else {}  # diffusers chooses by itself
    return kind.from_pretrained(folder, torch_dtype=torch.float32, **place, **options)  # as the inputs are


def is_not_offered(error: Exception) -> bool:
    """Tell whether the library lacks this quantizer, or has it only for a GPU."""
    return bool(_NOT_OFFERED.search(str(error)))


def packed_weights(model: Any) -> int:
    """Count the weights that are no longer plain tensors of floats."""
    return sum(type(each.data) is not torch.Tensor or not each.is_floating_point() for each in model.parameters())
