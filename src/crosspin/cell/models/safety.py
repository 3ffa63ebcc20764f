"""Stable Diffusion's safety checker, around a tiny CLIP vision model."""

from __future__ import annotations

from typing import Any

import transformers
from diffusers.pipelines.stable_diffusion import safety_checker as library

from crosspin.cell.models.weights import noise, seeded

IMAGE_SIZE = 16
_LAYERS = {"hidden_size": 32, "intermediate_size": 80, "num_hidden_layers": 1, "num_attention_heads": 4}


def safety_checker() -> Any:
    vision = {**_LAYERS, "image_size": IMAGE_SIZE, "patch_size": 4}
    config = transformers.CLIPConfig(vision_config=vision, projection_dim=16)
    return seeded(library.StableDiffusionSafetyChecker._from_config(config))


def safety_inputs(size: int = IMAGE_SIZE) -> dict[str, Any]:
    return {"clip_input": noise("pixels", (1, 3, size, size))}


def concept_scores(checker: Any, clip_input: Any) -> dict[str, Any]:
    """The checker's own path up to its yes or no, which would hide a wrong number and cannot be traced."""
    embedding = checker.visual_projection(checker.vision_model(clip_input)[1])
    special = library.cosine_distance(embedding, checker.special_care_embeds)
    concepts = library.cosine_distance(embedding, checker.concept_embeds)
    return {
        "special_scores": special - checker.special_care_embeds_weights,
        "concept_scores": concepts - checker.concept_embeds_weights,
    }
