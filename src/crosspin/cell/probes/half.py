"""Runs Stable Diffusion's three models in half precision on the CPU."""

from __future__ import annotations

import copy
from typing import Any

from crosspin.cell.fixture import Probe

# These releases of transformers and diffusers import on torch 2.0 to 2.7, so that only torch varies.
TOOLCHAIN = ["torch==2.7.1", "numpy==1.26.4", "transformers==4.35.2", "diffusers==0.29.2"]
PROBES = {
    "half-cpu": {
        "test": "test_half",
        "summary": "Run CLIP, a UNet and a VAE in float16 and bfloat16 on the CPU, and compare them with float32.",
        "needs": ["torch", "numpy", "transformers", "diffusers"],
    }
}

# bfloat16 has three bits of mantissa fewer than float16.
MAX_RELATIVE_ERROR = {"float16": 0.02, "bfloat16": 0.16}


def test_half(probe: Probe) -> None:
    probe.stage("import")
    import diffusers
    import torch
    import transformers

    from crosspin.cell.compare import compare
    from crosspin.cell.models import clip, diffusion

    # Both libraries import a model's module when its class is first named.
    _ = transformers.CLIPTextModel, diffusers.UNet2DConditionModel, diffusers.AutoencoderKL

    probe.stage("build")
    models = {
        "CLIP": (clip.text_encoder(), {"input_ids": clip.token_ids()}),
        "UNet": (diffusion.unet(), diffusion.unet_inputs()),
        "VAE": (diffusion.vae(), diffusion.vae_inputs()),
    }

    probe.stage("run")
    for name, (model, inputs) in models.items():
        expected = _run(model, inputs, torch.float32)
        for dtype, bound in MAX_RELATIVE_ERROR.items():
            check = f"{name} {dtype}"
            try:
                actual = _run(model, inputs, getattr(torch, dtype))
            except Exception as error:  # not `probe.check`, which would log a pass beside compare's verdict
                probe.emit_failure("check", error, name=check)
            else:
                compare(probe, check, expected, actual, max_relative_error=bound)


def _run(model: Any, inputs: dict[str, Any], dtype: Any) -> Any:
    import torch

    cast = {name: value.to(dtype) if value.is_floating_point() else value for name, value in inputs.items()}
    with torch.no_grad():
        output = copy.deepcopy(model).to(dtype)(**cast)[0]
    assert output.dtype == dtype, f"The output is {output.dtype}, not {dtype}."
    return output.float().numpy()
