"""Traces of the models that the Core ML probes convert, with the inputs and outputs that each is given."""

from __future__ import annotations

from typing import Any, ContextManager

import torch

from crosspin.cell.coreml.tracing import Traced, trace

# Models are imported per function: a text encoder must not need diffusers, nor a UNet transformers.


def text_encoder(model: Any, patch: ContextManager[None] | None = None) -> Traced:
    from crosspin.cell.models import clip

    length = min(clip.TOKENS, getattr(model.config, "max_position_embeddings", clip.TOKENS))
    ids = clip.token_ids(model.config.vocab_size, length)
    if model.config.model_type == "clip_text_model":
        return trace(model, _encode_prompt, {"input_ids": ids}, patch)
    mask = (torch.arange(length) < length // 2).long()[None]
    padded = ids.masked_fill(mask == 0, getattr(model.config, "pad_token_id", None) or 0)
    return trace(model, _encode_padded, {"input_ids": padded, "attention_mask": mask}, patch)


def unet(model: Any) -> Traced:
    from crosspin.cell.models import diffusion

    return trace(model, _denoise, diffusion.unet_inputs(model.config.in_channels, model.config.cross_attention_dim))


def vae(model: Any) -> Traced:
    from crosspin.cell.models import diffusion

    size = diffusion.LATENT_SIZE * 2 ** (len(model.config.block_out_channels) - 1)
    return trace(model, _encode_and_decode, diffusion.vae_inputs(size))


def safety_checker(model: Any) -> Traced:
    from crosspin.cell.models import safety

    return trace(model, safety.concept_scores, safety.safety_inputs(model.config.vision_config.image_size))


def _encode_prompt(model: Any, input_ids: Any) -> dict[str, Any]:
    outputs = model(input_ids)
    return {"last_hidden_state": outputs[0], "pooled_output": outputs[1]}


def _encode_padded(model: Any, **inputs: Any) -> dict[str, Any]:
    return {"last_hidden_state": model(**inputs)[0]}


def _denoise(model: Any, **inputs: Any) -> dict[str, Any]:
    return {"noise_prediction": model(**inputs)[0]}


def _encode_and_decode(model: Any, sample: Any) -> dict[str, Any]:
    latents = model.encode(sample).latent_dist.mode()
    return {"latents": latents, "image": model.decode(latents)[0]}
