"""The smallest real job of diffusers."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-diffusers": {
        "test": "test_use",
        "summary": "Import the Stable Diffusion pipeline, and run a tiny VAE.",
        "needs": ["diffusers", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import torch
    from diffusers import AutoencoderKL, DiffusionPipeline, StableDiffusionPipeline, UNet2DConditionModel  # noqa: F401

    probe.stage("build")
    vae = AutoencoderKL(block_out_channels=(32,))
    probe.stage("run")
    assert vae(torch.ones(1, 3, 8, 8)).sample.shape == (1, 3, 8, 8)
