"""Turns a weighted prompt into embeddings with compel, set up as for a diffusers pipeline."""

from __future__ import annotations

from typing import Any

from compel import Compel, ReturnedEmbeddingsType

LAST = ReturnedEmbeddingsType.LAST_HIDDEN_STATES_NORMALIZED
PENULTIMATE = ReturnedEmbeddingsType.PENULTIMATE_HIDDEN_STATES_NON_NORMALIZED
PENULTIMATE_NORMALIZED = ReturnedEmbeddingsType.PENULTIMATE_HIDDEN_STATES_NORMALIZED


def embed(tokenizer: Any, encoder: Any, prompt: str, states: Any) -> Any:
    return Compel(tokenizer=tokenizer, text_encoder=encoder, returned_embeddings_type=states)(prompt)


def embed_sdxl(tokenizer: Any, encoders: list[Any], prompt: str) -> Any:
    """The two encoders' embeddings side by side, and the second one's pooled output."""
    return Compel(
        tokenizer=[tokenizer, tokenizer],
        text_encoder=encoders,
        returned_embeddings_type=PENULTIMATE,
        requires_pooled=[False, True],
    )(prompt)
