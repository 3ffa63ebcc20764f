"""The smallest real job of torchvision."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

PROBES = {
    "use-torchvision": {
        "test": "test_use",
        "summary": "Call one of torchvision's compiled ops.",
        "needs": ["torchvision", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import torch
    from torchvision.ops import nms

    probe.stage("run")
    assert nms(torch.tensor([[0.0, 0.0, 1.0, 1.0]] * 2), torch.tensor([0.9, 0.8]), 0.5).tolist() == [0]
