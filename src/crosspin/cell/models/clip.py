"""A CLIP text encoder with every kind of layer that Stable Diffusion's has."""

from __future__ import annotations

from typing import Any

import torch
import transformers

from crosspin.cell.models.weights import seeded

# Quantizers skip tensors of up to 2,048 elements, so a shorter prompt would hide an infinite mask from them.
TOKENS = 77
WIDTH = 64
VOCABULARY = 128
START, END = VOCABULARY - 2, VOCABULARY - 1  # CLIP pools at the highest id, so the end token comes last
LAYERS = {"hidden_size": WIDTH, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}


def text_config(**changes: Any) -> Any:
    settings = {
        **LAYERS,
        "vocab_size": VOCABULARY,
        "max_position_embeddings": TOKENS,
        "projection_dim": WIDTH,
        "bos_token_id": START,
        "eos_token_id": END,
        "pad_token_id": END,
    }
    return transformers.CLIPTextConfig(**{**settings, **changes})


def text_encoder(**changes: Any) -> Any:
    # Only `_from_config` chooses the attention as `from_pretrained` does, but some releases let it overrule a choice.
    model = transformers.CLIPTextModel
    build = model if "attn_implementation" in changes else model._from_config
    return seeded(build(text_config(**changes)))


def token_ids(vocabulary: int = VOCABULARY, length: int = TOKENS) -> Any:
    start, end = vocabulary - 2, vocabulary - 1
    ids = torch.randint(0, start, (1, length), generator=torch.Generator().manual_seed(0))
    ids[0, 0], ids[0, -1] = start, end
    return ids
