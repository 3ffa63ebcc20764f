"""The smallest real job of timm, without transformers."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-timm-alone": {
        "test": "test_use",
        "summary": "Run a small timm ResNet.",
        "needs": ["timm", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import timm
    import torch

    probe.stage("build")
    model = timm.create_model("resnet10t", num_classes=2).eval()
    probe.stage("run")
    assert model(torch.ones(1, 3, 32, 32)).shape == (1, 2)
