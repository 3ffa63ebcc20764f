"""Assembles diffusers' Stable Diffusion pipeline, from tiny parts or from a folder of real ones."""

from __future__ import annotations

from pathlib import Path
from typing import Any

# Every class is named here, transformers' first, so that a lazy import fails now and in the library at fault.
from transformers import CLIPImageProcessor, CLIPTextModel, CLIPTokenizer

# isort: split
import pytest
from diffusers import AutoencoderKL, PNDMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from diffusers.pipelines.stable_diffusion.safety_checker import StableDiffusionSafetyChecker

from crosspin.cell.models import clip, diffusion, real, safety
from crosspin.cell.models.tokenizer import clip_tokenizer

# Stable Diffusion 1.5's schedule.
_SCHEDULE = {
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "skip_prk_steps": True,
    "steps_offset": 1,
}


def pipeline(scratch: Path, model: Path | None, *, with_checker: bool) -> Any:
    parts = _real_parts(model, with_checker) if model else _tiny_parts(scratch, with_checker)
    parts = {"safety_checker": None, "feature_extractor": None, **parts}
    return StableDiffusionPipeline(**parts, requires_safety_checker=parts["safety_checker"] is not None)


def _tiny_parts(scratch: Path, with_checker: bool) -> dict[str, Any]:
    parts = {
        "tokenizer": clip_tokenizer(scratch / "tokenizer"),
        "text_encoder": clip.text_encoder(),
        "unet": diffusion.unet(),
        "vae": diffusion.vae(),
        "scheduler": PNDMScheduler(**_SCHEDULE),
    }
    if with_checker:
        checker = safety.safety_checker()
        checker.concept_embeds_weights.data.fill_(2)  # above any cosine, so that no image is blacked out
        parts.update(_checker_parts(checker))
    return parts


def _real_parts(model: Path, with_checker: bool) -> dict[str, Any]:
    """Each part is loaded by a fixed class, because model_index.json can name code to run."""
    if not all((model / name).is_dir() for name in ("tokenizer", "text_encoder", "unet", "vae", "scheduler")):
        pytest.skip("The given model is no Stable Diffusion pipeline.")
    if (model / "text_encoder_2").exists():
        pytest.skip("The given pipeline has two text encoders, as SDXL does; this probe drives one.")
    parts = {
        "tokenizer": CLIPTokenizer.from_pretrained(str(model / "tokenizer")),
        "text_encoder": real.component(CLIPTextModel, model, "text_encoder"),
        "unet": real.component(UNet2DConditionModel, model, "unet"),
        "vae": real.component(AutoencoderKL, model, "vae"),
        "scheduler": PNDMScheduler.from_pretrained(str(model / "scheduler"), skip_prk_steps=True),
    }
    if with_checker and (model / "safety_checker").is_dir():
        parts.update(_checker_parts(real.component(StableDiffusionSafetyChecker, model, "safety_checker")))
    return parts


def _checker_parts(checker: Any) -> dict[str, Any]:
    size = checker.config.vision_config.image_size
    processor = CLIPImageProcessor(size={"shortest_edge": size}, crop_size={"height": size, "width": size})
    return {"safety_checker": checker, "feature_extractor": processor}
