"""Images and sounds for a model that reads them in the midst of a text, where tokens hold their place."""

from __future__ import annotations

import inspect
from typing import Any

import torch

_KINDS = {"pixel_values": "image", "input_features": "audio", "input_values": "audio"}
_SAMPLES_PER_FRAME = 160  # of a mel spectrogram, as in Whisper


def with_placeholders(model: Any, inputs: dict[str, Any], at: int) -> dict[str, Any]:
    """Put a token into the text for each vector that the model makes of an image or a sound, as its processor would."""
    for name in [name for name in _KINDS if name in inputs and "input_ids" in inputs]:
        kind = _KINDS[name]
        token = getattr(model.config, f"{kind}_token_id", None) or getattr(model.config, f"{kind}_token_index", None)
        encode = getattr(model, f"get_{kind}_features", None)
        if token is None or encode is None:
            continue
        takes = inspect.signature(encode).parameters
        media = (_image if kind == "image" else _audio)(model.config, name, inputs[name], takes)
        with torch.no_grad():
            count = _size(encode(**media)) // model.get_input_embeddings().weight.shape[1]
        ids = inputs["input_ids"].masked_fill(inputs["input_ids"] == token, token + 1)
        inputs = {**inputs, **media, "input_ids": _inserted(ids, token, count, at)}
        if "attention_mask" in inputs:
            inputs["attention_mask"] = _inserted(inputs["attention_mask"], 1, count, at)
    if "image_grid_thw" in inputs and "mm_token_type_ids" in inspect.signature(model.forward).parameters:
        inputs["mm_token_type_ids"] = (inputs["input_ids"] == model.config.image_token_id).long()
    return inputs


def _image(config: Any, name: str, pixels: Any, takes: Any) -> dict[str, Any]:
    """Lay an image out as the encoder's arguments ask: as a list of patches, as tiles, or as it is."""
    height, width = pixels.shape[-2:]
    if "image_grid_thw" in takes:
        vision = config.vision_config
        patches = torch.nn.functional.unfold(pixels, vision.patch_size, stride=vision.patch_size)[0].T
        merging = {"image_merge_sizes": torch.tensor([1])} if "image_merge_sizes" in takes else {}
        grid = torch.tensor([[1, height // vision.patch_size, width // vision.patch_size]])
        return {name: patches.repeat(1, getattr(vision, "temporal_patch_size", 1)), "image_grid_thw": grid, **merging}
    if sizes := getattr(config, "image_grid_pinpoints", None):
        size = min(sizes, key=lambda each: each[0] * each[1])
        count = 1 + size[0] // height * (size[1] // width)  # the first tile is the whole image
        tiles = torch.stack([pixels.roll(number, -1) for number in range(count)], dim=1)
        return {name: tiles, "image_sizes": torch.tensor([size])}
    return {name: pixels, **({"image_sizes": torch.tensor([[height, width]])} if _needs(takes, "image_sizes") else {})}


def _audio(_config: Any, name: str, sound: Any, takes: Any) -> dict[str, Any]:
    lengths = {"input_features_mask": sound.shape[-1], "padding_mask": sound.shape[-1] * _SAMPLES_PER_FRAME}
    masks = {mask: torch.ones(1, length, dtype=torch.long) for mask, length in lengths.items() if _needs(takes, mask)}
    return {name: sound, **masks}


def _needs(takes: Any, name: str) -> bool:
    return name in takes and takes[name].default is inspect.Parameter.empty


def _size(features: Any) -> int:
    """Count the values in a tensor, a list of them, or a model's output."""
    features = getattr(features, "pooler_output", features)
    return int(features.numel()) if torch.is_tensor(features) else sum(map(_size, features))


def _inserted(row: Any, value: int, count: int, at: int) -> Any:
    return torch.cat([row[:, :at], torch.full((1, count), value), row[:, at:]], dim=1)
