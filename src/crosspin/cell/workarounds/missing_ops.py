"""Spell ops that converters lack with ops that they have.

Run this before tracing or exporting. It changes torch for the whole process.
"""

from typing import Any

import torch

real_where, real_interpolate = torch.where, torch.nn.functional.interpolate


def new_ones(self: Any, *size: Any, dtype: Any = None, **options: Any) -> Any:
    size = size or (options["size"],)
    one = torch.tensor(1, dtype=dtype or self.dtype, device=self.device)
    return one if size in (((),), ([],)) else one.expand(*size).clone()


def diff(x: Any, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None) -> Any:
    x = torch.cat([part for part in (prepend, x, append) if part is not None], dim)
    before = (slice(None),) * (dim % x.ndim)
    for _ in range(n):
        x = x[(*before, slice(1, None))] - x[(*before, slice(-1))]
    return x


def where(condition: Any, *choices: Any, **options: Any) -> Any:
    if sum(map(torch.is_tensor, choices)) == 1 and len(choices) == 2:  # a tensor and a number
        like = {"dtype": torch.result_type(*choices), "device": condition.device}
        choices = tuple(each if torch.is_tensor(each) else torch.tensor(each, **like) for each in choices)
    return real_where(condition, *choices, **options)


def cumsum(self: Any, *arguments: Any, **options: Any) -> Any:
    return torch.cumsum(self.long() if self.dtype == torch.bool else self, *arguments, **options)


def rms_norm(x: Any, shape: Any, weight: Any = None, eps: Any = None) -> Any:
    squares = x.pow(2).mean(list(range(-len(shape), 0)), keepdim=True)
    normed = x * torch.rsqrt(squares + (torch.finfo(x.dtype).eps if eps is None else eps))
    return normed if weight is None else normed * weight


def are_masks(*values: Any) -> bool:
    return all(torch.is_tensor(each) and each.dtype == torch.bool for each in values)


def cubic_weights(old: int, new: int) -> Any:
    rows = [[0.0] * old for _ in range(new)]
    for number, row in enumerate(rows):
        centre = (number + 0.5) * old / new - 0.5
        for source in range(int(centre // 1) - 1, int(centre // 1) + 3):
            d = abs(source - centre)
            weight = (1.25 * d - 2.25) * d * d + 1 if d <= 1 else -0.75 * (d - 1) * (d - 2) ** 2
            row[min(max(source, 0), old - 1)] += weight
    return torch.tensor(rows)


def interpolate(x: Any, size: Any = None, scale_factor: Any = None, mode: str = "nearest", **options: Any) -> Any:
    if mode != "bicubic" or not isinstance(size, (tuple, list)) or any(options.values()):
        return real_interpolate(x, size, scale_factor, mode, **options)
    down, across = (cubic_weights(int(old), int(new)).to(x) for old, new in zip(x.shape[2:], size))
    return down @ x @ across.T


torch.Tensor.new_ones = new_ones
torch.Tensor.__and__ = lambda a, b: a.int() + b.int() > 1 if are_masks(a, b) else torch.bitwise_and(a, b)
torch.Tensor.__or__ = lambda a, b: a.int() + b.int() > 0 if are_masks(a, b) else torch.bitwise_or(a, b)
torch.Tensor.cumsum = cumsum
torch.diff = diff
torch.where = where
torch.nn.functional.interpolate = interpolate
torch.nn.functional.rms_norm = rms_norm
