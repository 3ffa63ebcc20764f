"""Trace each part of Stable Diffusion, convert it to Core ML and compress it."""

from __future__ import annotations

from typing import Any

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1", "coremltools==9.0", "numpy==2.3.5", "scikit-learn"]
PROBES = {
    "coreml-clip": {
        "test": "test_clip",
        "summary": "Convert a CLIP text encoder to fp16 Core ML, palettize it and quantize it to int8.",
        "needs": ["torch", "numpy", "coremltools", "scikit-learn", "setuptools", "transformers"],
        "workarounds": ["mask-patch-old", "mask-patch-new"],
    },
    "coreml-clip-eager": {
        "test": "test_clip_eager",
        "summary": "Convert and compress a CLIP text encoder that uses eager attention.",
        "needs": ["torch", "numpy", "coremltools", "scikit-learn", "setuptools", "transformers"],
        "workarounds": ["mask-patch-old", "mask-patch-new"],
    },
    "coreml-unet": {
        "test": "test_unet",
        "summary": "Convert a UNet to fp16 Core ML, palettize it and quantize it to int8.",
        "needs": ["torch", "numpy", "coremltools", "scikit-learn", "setuptools", "diffusers"],
        "workarounds": [],
    },
    "coreml-vae": {
        "test": "test_vae",
        "summary": "Convert a VAE's encoder and decoder to fp16 Core ML, palettize them and quantize them to int8.",
        "needs": ["torch", "numpy", "coremltools", "scikit-learn", "setuptools", "diffusers"],
        "workarounds": [],
    },
    "coreml-safety-checker": {
        "test": "test_safety_checker",
        "summary": "Convert the safety checker to fp16 Core ML, palettize it and quantize it to int8.",
        "needs": ["torch", "numpy", "coremltools", "scikit-learn", "setuptools", "transformers", "diffusers"],
        "workarounds": [],
    },
}


def test_clip(probe: Probe) -> None:
    _convert_text_encoder(probe, eager=False)


def test_clip_eager(probe: Probe) -> None:
    _convert_text_encoder(probe, eager=True)


def _convert_text_encoder(probe: Probe, eager: bool) -> None:
    probe.stage("import")
    from transformers import CLIPTextModel

    from crosspin.cell.coreml import flow, mask_patch, subjects
    from crosspin.cell.models import clip, real

    probe.stage("build")
    options: dict[str, Any] = {}
    if eager and hasattr(CLIPTextModel.config_class, "_attn_implementation"):  # before that, eager is all there is
        options["attn_implementation"] = "eager"
    model = real.text_encoder(probe.model, **options) if probe.model else clip.text_encoder(**options)
    probe.fact("attention", getattr(model.config, "_attn_implementation", "eager"))

    probe.stage("trace")
    flow.convert_once(probe, subjects.text_encoder(model, mask_patch.applied(probe)))


def test_unet(probe: Probe) -> None:
    probe.stage("import")
    from diffusers import UNet2DConditionModel

    from crosspin.cell.coreml import flow, subjects
    from crosspin.cell.models import diffusion, real

    probe.stage("build")
    model = real.component(UNet2DConditionModel, probe.model, "unet") if probe.model else diffusion.unet()
    if any(model.config.get(key) for key in ("addition_embed_type", "class_embed_type", "num_class_embeds")):
        probe.untestable("The given UNet takes more than a prompt, as SDXL's does; this probe feeds it only that.")

    probe.stage("trace")
    flow.convert_once(probe, subjects.unet(model))


def test_vae(probe: Probe) -> None:
    probe.stage("import")
    from diffusers import AutoencoderKL

    from crosspin.cell.coreml import flow, subjects
    from crosspin.cell.models import diffusion, real

    probe.stage("build")
    model = real.component(AutoencoderKL, probe.model, "vae") if probe.model else diffusion.vae()

    probe.stage("trace")
    flow.convert_once(probe, subjects.vae(model))


def test_safety_checker(probe: Probe) -> None:
    probe.stage("import")
    from transformers import CLIPConfig, CLIPVisionModel  # noqa: F401  (lazy imports must fail at this stage)

    # isort: split
    from diffusers.pipelines.stable_diffusion.safety_checker import StableDiffusionSafetyChecker

    from crosspin.cell.coreml import flow, subjects
    from crosspin.cell.models import real, safety

    probe.stage("build")
    if probe.model:
        model = real.component(StableDiffusionSafetyChecker, probe.model, "safety_checker")
    else:
        model = safety.safety_checker()

    probe.stage("trace")
    flow.convert_once(probe, subjects.safety_checker(model))
