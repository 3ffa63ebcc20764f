"""A UNet and a VAE with every kind of layer that Stable Diffusion's have."""

from __future__ import annotations

from typing import Any

import diffusers
import torch

from crosspin.cell.models.weights import noise, seeded

# What clip.py's encoder puts out. That module needs transformers, and these models must not.
TEXT_TOKENS, TEXT_WIDTH = 77, 64
LATENT_CHANNELS, LATENT_SIZE = 4, 8
IMAGE_SIZE = 2 * LATENT_SIZE
# Converting takes time per op. At depth 0 a down block only downsamples, while the middle and up blocks keep their
# resnets and attention. The widths leave a few convolutions above the 2,048 elements that quantizers skip.
_BLOCKS = {"layers_per_block": 0, "norm_num_groups": 4}


def unet() -> Any:
    model = diffusers.UNet2DConditionModel(
        **_BLOCKS,
        block_out_channels=(12, 12),
        sample_size=LATENT_SIZE,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        cross_attention_dim=TEXT_WIDTH,
        attention_head_dim=2,
    )
    return seeded(model)


def unet_inputs(channels: int = LATENT_CHANNELS, text_width: int = TEXT_WIDTH) -> dict[str, Any]:
    """The arguments of the UNet's `forward`, in order."""
    return {
        "sample": noise("latents", (1, channels, LATENT_SIZE, LATENT_SIZE)),
        "timestep": torch.tensor([10.0]),
        "encoder_hidden_states": noise("text", (1, TEXT_TOKENS, text_width)),
    }


def vae() -> Any:
    model = diffusers.AutoencoderKL(
        **_BLOCKS,
        block_out_channels=(16, 16),
        sample_size=IMAGE_SIZE,
        latent_channels=LATENT_CHANNELS,
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
    )
    return seeded(model)


def vae_inputs(size: int = IMAGE_SIZE) -> dict[str, Any]:
    """The arguments of the VAE's `forward`, which encodes an image and decodes it again."""
    return {"sample": noise("image", (1, 3, size, size)).tanh()}
