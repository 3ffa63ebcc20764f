"""Loads real weights from a local folder: safetensors only, and none of the folder's code."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pytest

_WEIGHT_FILES = ("model.safetensors", "diffusion_pytorch_model.safetensors")
_CLIP_TYPES = ("clip", "clip_text_model")


def component(model_class: Any, model: Path, name: str) -> Any:
    """The part `name` of a pipeline, or a bare model of that class."""
    folder, config = _locate(model, name)
    if model_class.__name__ not in (config.get("_class_name"), *(config.get("architectures") or ())):
        pytest.skip(f"The given model holds no {model_class.__name__}.")
    return _load(model_class, folder)


def text_encoder(model: Path, **options: Any) -> Any:
    import transformers

    folder, config = _locate(model, "text_encoder")
    if config.get("model_type") in _CLIP_TYPES:
        return _load(transformers.CLIPTextModel, folder, **options)
    if config.get("model_type") not in transformers.CONFIG_MAPPING:
        pytest.skip("The given model is of no type that this release of transformers knows.")
    encoder = _load(transformers.AutoModel, folder, trust_remote_code=False, **options)
    if encoder.main_input_name != "input_ids" or getattr(encoder.config, "is_encoder_decoder", False):
        pytest.skip(f"The given model, a {type(encoder).__name__}, is no text encoder.")
    return encoder


def _locate(model: Path, name: str) -> tuple[Path, dict[str, Any]]:
    folder = model / name if (model / name).is_dir() else model
    if not any((folder / (file + shards)).is_file() for file in _WEIGHT_FILES for shards in ("", ".index.json")):
        pytest.skip(f"The given model has no {name} in {' or '.join(_WEIGHT_FILES)}.")
    try:
        return folder, dict(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    except (OSError, TypeError, ValueError):
        pytest.skip(f"The given model has no readable config.json for its {name}.")


def _load(model_class: Any, folder: Path, **options: Any) -> Any:
    return model_class.from_pretrained(str(folder), use_safetensors=True, **options).float().eval()
