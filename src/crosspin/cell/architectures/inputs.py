"""Inputs for a transformers model, from the names that its `forward` takes and the sizes in its config."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import torch

from crosspin.cell.models.weights import noise

TOKENS = 64  # a mask of 64 x 64 is above the 2,048 elements that quantizers skip
_SAMPLES = 4000


def input_sets(model: Any) -> list[list[str]]:
    """The sets of arguments to try, the fullest first."""
    takes = inspect.signature(model.forward).parameters
    text = [name for name in ("input_ids", "attention_mask") if name in takes and "input_ids" in takes]
    media = [name for name in MEDIA if name in takes]
    decoder = ["decoder_input_ids"] if "decoder_input_ids" in takes else []
    sets = [[*text, *media], *([*text, name] for name in media), text, *([name] for name in media)]
    return [[*names, *decoder] for names in dict.fromkeys(map(tuple, sets)) if names]


def make_inputs(config: Any, names: list[str], seed: str, unpadded: int) -> dict[str, Any]:
    def make(name: str) -> Any:
        if name == "attention_mask":
            return (torch.arange(TOKENS) < unpadded).long()[None]
        if name in MEDIA:
            return noise(f"{seed} {name}", MEDIA[name](config))
        words = min(_setting(config, "vocab_size") or 100, 200)
        return (noise(f"{seed} {name}", (1, TOKENS)).abs() * 1000).long() % (words - 4) + 4  # past the special tokens

    return {name: make(name) for name in names}


def _setting(config: Any, *names: str, part: str = "text_config") -> Any:
    holders = [getattr(config, part, None), config]
    return next(filter(None, (getattr(each, name, None) for name in names for each in holders)), None)


def _image(config: Any) -> tuple[int, ...]:
    size = _setting(config, "image_size", part="vision_config") or 64
    channels = _setting(config, "num_channels", part="vision_config") or 3
    frames = _setting(config, "num_frames", part="vision_config")
    return (1, *([frames] if frames else []), channels, *((size, size) if isinstance(size, int) else size))


def _features(config: Any) -> tuple[int, ...]:
    if bins := _setting(config, "num_mel_bins", part="audio_config"):
        return (1, bins, 2 * (_setting(config, "max_source_positions", part="audio_config") or TOKENS))
    return (1, 2 * TOKENS, _setting(config, "feature_projection_input_dim", "input_feat_per_channel") or 80)


def _audio(config: Any) -> tuple[int, ...]:
    if bins := _setting(config, "num_mel_bins"):
        return (1, _setting(config, "max_length") or TOKENS, bins)
    channels = _setting(config, "audio_channels")
    return (1, channels, _SAMPLES) if channels else (1, _SAMPLES)


MEDIA: dict[str, Callable[[Any], tuple[int, ...]]] = {
    "pixel_values": _image,
    "input_features": _features,
    "input_values": _audio,
}
