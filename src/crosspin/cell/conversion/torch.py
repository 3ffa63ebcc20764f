"""The quantizers that transformers and diffusers apply as they load a model. Each gives a `quantization_config`."""

from __future__ import annotations

import inspect
from importlib import metadata
from typing import Any

import torch
from packaging.version import Version

QUANTIZERS = {
    "torchao-int8": {"bits": 8, "needs": ["torchao"]},
    "torchao-int4": {"bits": 4, "needs": ["torchao"]},
    "quanto-int8": {"bits": 8, "needs": ["optimum-quanto"]},
    "quanto-int4": {"bits": 4, "needs": ["optimum-quanto"]},
    "bnb-int8": {"bits": 8, "needs": ["bitsandbytes"]},
    "bnb-nf4": {"bits": 4, "needs": ["bitsandbytes"]},
}


def torchao_int8(library: Any) -> Any:
    takes_a_config = "AOBaseConfig" in inspect.getsource(library.TorchAoConfig)
    if not takes_a_config or Version(metadata.version("torchao")) < Version("0.10"):  # older releases take a name
        return library.TorchAoConfig("int8_weight_only")
    from torchao.quantization import Int8WeightOnlyConfig

    return library.TorchAoConfig(Int8WeightOnlyConfig())


def torchao_int4(library: Any) -> Any:
    """Quantize in groups of 16, which must divide each layer's width. Int4WeightOnlyConfig needs a GPU."""
    from torchao.quantization import IntxWeightOnlyConfig, PerGroup

    return library.TorchAoConfig(IntxWeightOnlyConfig(weight_dtype=torch.int4, granularity=PerGroup(16)))


def quanto_int8(library: Any) -> Any:
    return library.QuantoConfig("int8")


def quanto_int4(library: Any) -> Any:
    return library.QuantoConfig("int4")


def bnb_int8(library: Any) -> Any:
    return library.BitsAndBytesConfig(load_in_8bit=True)


def bnb_nf4(library: Any) -> Any:
    return library.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
