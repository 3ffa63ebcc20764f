"""Run diffusers' Stable Diffusion pipeline around a transformers CLIP."""

from __future__ import annotations

import inspect
from typing import Any

import pytest

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1", "numpy==2.3.5"]
PROBES = {
    "sd-pipeline": {
        "test": "test_pipeline",
        "summary": "Assemble a Stable Diffusion pipeline, save it, load it again and make an image.",
        "needs": ["torch", "numpy", "transformers", "diffusers"],
        "workarounds": [],
    },
    "sd-options": {
        "test": "test_options",
        "summary": "Check that the pipeline's common call options have their effect.",
        "needs": ["torch", "numpy", "transformers", "diffusers"],
        "workarounds": [],
    },
}

_PROMPT, _OTHER_PROMPT = "a red cat on the mat", "two dogs"
_LATENT_SIZE = 8
_ROUNDING = 1e-4  # images lie between 0 and 1


def test_pipeline(probe: Probe) -> None:
    probe.stage("import")
    from crosspin.cell.models.pipeline import pipeline

    probe.stage("build")
    built = pipeline(probe.folder, probe.model, with_checker=True)
    built.save_pretrained(str(probe.folder / "pipeline"))
    loaded = type(built).from_pretrained(str(probe.folder / "pipeline"))
    _assert_same_parts(built, loaded)

    probe.stage("run")
    output = _generate(loaded, prompt=_PROMPT, num_inference_steps=2)
    size = _LATENT_SIZE * loaded.vae_scale_factor
    assert output.images.shape == (1, size, size, 3), f"Asked for {size}x{size} pixels, got {output.images.shape}."
    if probe.model and any(output.nsfw_content_detected or ()):
        probe.untestable("The given model's safety checker blacked out the image.")
    if probe.finite("image", output.images):
        assert output.images.std() > _ROUNDING, "The image is blank."


def test_options(probe: Probe) -> None:
    probe.stage("import")
    from crosspin.cell.models.pipeline import pipeline

    probe.stage("build")
    pipe = pipeline(probe.folder, probe.model, with_checker=False)

    probe.stage("run")
    plain = _generate(pipe, prompt=_PROMPT).images
    if not probe.finite("image", plain):
        return

    def images(option: str, value: Any, **others: Any) -> Any:
        if option not in inspect.signature(pipe.__call__).parameters:
            pytest.skip(f"This release has no {option}.")
        made = _generate(pipe, **{"prompt": _PROMPT, option: value, **others}).images
        assert probe.finite(f"image with {option}", made), f"{option} gives an image that is not finite."
        return made

    with probe.check("negative_prompt"):
        assert not _alike(images("negative_prompt", _OTHER_PROMPT), plain), "negative_prompt has no effect."

    with probe.check("clip_skip"):
        assert not _alike(images("clip_skip", 1), plain), "clip_skip has no effect."

    with probe.check("prompt_embeds"):
        same, other = (images("prompt_embeds", _embed(pipe, text), prompt=None) for text in (_PROMPT, _OTHER_PROMPT))
        assert _alike(same, plain), "A prompt's embeddings give another image than the prompt does."
        assert not _alike(other, plain), "prompt_embeds has no effect."

    with probe.check("num_images_per_prompt"):
        several = images("num_images_per_prompt", 2)
        assert len(several) == 2, f"Asked for 2 images, got {len(several)}."
        assert _alike(several[:1], plain), "The first of two images differs from a single one with the same seed."
        assert not _alike(several[1:], plain), "Both images are the same."


def _generate(pipe: Any, **options: Any) -> Any:
    import torch

    size = _LATENT_SIZE * pipe.vae_scale_factor
    generators = [torch.Generator().manual_seed(seed) for seed in range(options.get("num_images_per_prompt", 1))]
    pipe.set_progress_bar_config(disable=True)
    return pipe(
        **{"num_inference_steps": 1, **options}, height=size, width=size, generator=generators, output_type="np"
    )


def _embed(pipe: Any, text: str) -> Any:
    ids = pipe.tokenizer(text, padding="max_length", return_tensors="pt").input_ids
    return pipe.text_encoder(ids)[0].detach()


def _alike(first: Any, second: Any) -> bool:
    return bool(abs(first - second).max() < _ROUNDING)


def _assert_same_parts(built: Any, loaded: Any) -> None:
    """A library that cannot match a saved weight's name fills it at random, and only warns."""
    for name in ("text_encoder", "unet", "vae", "safety_checker"):
        if getattr(built, name) is None:
            continue
        weights = dict(getattr(loaded, name).named_parameters())
        for key, saved in getattr(built, name).named_parameters():
            # NaN is the one value that differs from itself, and the image reports it.
            assert key in weights and weights[key].allclose(saved, 0, 0, equal_nan=True), (
                f"Saving and loading changed the {name}'s {key}."
            )
    before, after = (pipe.tokenizer(_PROMPT).input_ids for pipe in (built, loaded))
    assert before == after, "Saving and loading changed the tokenizer."
