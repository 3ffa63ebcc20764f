"""Each replacement against the op that it stands for."""

import runpy

import pytest
import torch
from torch.nn import functional as F

torch.manual_seed(0)
X, MASK = torch.randn(1, 2, 5, 7), torch.rand(5, 5) > 0.3
PATCHED = {
    torch: ("diff", "where", "finfo"),
    torch.Tensor: ("new_ones", "__and__", "__or__", "masked_fill", "cumsum"),
    F: ("interpolate", "rms_norm", "scaled_dot_product_attention"),
}
CALLS = {
    "scalar ones": lambda: X.new_ones((), dtype=torch.bool),
    "ones": lambda: X.new_ones(2, 3),
    "ones of a shape": lambda: X.new_ones(X.shape),
    "ones by keyword": lambda: X.new_ones(size=(2, 3)),
    "diff": lambda: torch.diff(X, n=2, dim=2, prepend=X[:, :, :1]),
    "count": lambda: MASK.cumsum(-1),
    "rms": lambda: torch.nn.RMSNorm([5, 7])(X),
    "and": lambda: MASK & MASK.T,
    "or": lambda: MASK | MASK.T,
    "bits": lambda: (torch.arange(8) & 6) | 1,
    "where": lambda: torch.where(X > 0, X, 2.0),
    "indices": lambda: torch.where(MASK)[0],
    "larger": lambda: F.interpolate(X, size=(11, 9), mode="bicubic", align_corners=False),
    "smaller": lambda: F.interpolate(X, size=(3, 4), mode="bicubic"),
    "corners": lambda: F.interpolate(X, size=(3, 4), mode="bicubic", align_corners=True),
    "nearest": lambda: F.interpolate(X, scale_factor=2),
    "causal": lambda: F.scaled_dot_product_attention(X, X, X, is_causal=True),
    "masked": lambda: F.scaled_dot_product_attention(X, X, X, attn_mask=MASK, scale=0.5),
    "fill": lambda: X.masked_fill(X < -1, float("-inf")).softmax(-1),
    "epsilon": lambda: torch.tensor(torch.finfo(torch.float16).eps),
}


@pytest.fixture
def apply(monkeypatch):
    for owner, names in PATCHED.items():
        for name in names:
            monkeypatch.setattr(owner, name, getattr(owner, name))
    return lambda name: runpy.run_module(f"crosspin.cell.workarounds.{name}")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_results_stay_the_same(apply, call):
    expected = call()
    apply("missing_ops")
    apply("finite_masks")
    torch.testing.assert_close(call(), expected)


def test_masks_fit_in_half_precision(apply):
    apply("finite_masks")
    assert torch.tensor(torch.finfo(torch.float32).min).half().isfinite()
    assert X.masked_fill(X < 0, float("-inf")).half().isfinite().all()
