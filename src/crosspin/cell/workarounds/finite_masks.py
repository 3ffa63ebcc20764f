"""Make attention masks use -1e4, which fp16 can hold, in place of float32's minimum or -inf.

Run this before building the model. It changes torch for the whole process.
"""

from types import SimpleNamespace
from typing import Any

import torch

LIMIT = 1e4
real_finfo = torch.finfo
real_attention = torch.nn.functional.scaled_dot_product_attention


def finfo(*dtype: Any) -> Any:
    real = real_finfo(*dtype)
    fields = {name: getattr(real, name) for name in dir(real) if not name.startswith("_")}
    return SimpleNamespace(**{**fields, "min": max(real.min, -LIMIT), "max": min(real.max, LIMIT)})


def masked_fill(self: Any, mask: Any, value: Any) -> Any:
    return torch.masked_fill(self, mask, max(value, -LIMIT) if isinstance(value, float) else value)


def attention(query: Any, key: Any, value: Any, attn_mask: Any = None, *rest: Any, **options: Any) -> Any:
    if options.pop("is_causal", False):
        queries, keys = (torch.arange(each.shape[-2], device=each.device) for each in (query, key))
        attn_mask = queries[:, None] >= keys[None, :]
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = (attn_mask.to(query.dtype) - 1) * LIMIT
    return real_attention(query, key, value, attn_mask, *rest, **options)


torch.nn.functional.scaled_dot_product_attention = attention
torch.finfo = finfo
torch.Tensor.masked_fill = masked_fill
