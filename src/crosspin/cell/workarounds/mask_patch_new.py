"""Build CLIP's causal mask with -1e4, which fp16 can hold, under both names that transformers 4 has used for it.

Run this before tracing. It does nothing, silently, on a release that calls neither function.
"""

from typing import Any

import torch
from transformers.models.clip import modeling_clip


def finite_causal_mask(input_shape: Any, dtype: Any, device: Any) -> Any:
    batch, length = input_shape
    positions = torch.arange(length, device=device)
    is_future = positions[None, :] > positions[:, None]
    return (is_future.to(dtype) * -1e4).expand(batch, 1, length, length)


modeling_clip._make_causal_mask = finite_causal_mask
modeling_clip._create_4d_causal_attention_mask = finite_causal_mask
