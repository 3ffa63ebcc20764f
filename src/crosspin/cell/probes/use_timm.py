"""The smallest real job of timm inside transformers."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-timm": {
        "test": "test_use",
        "summary": "Run a small timm ResNet as a transformers backbone.",
        "needs": ["transformers", "timm", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import timm
    import torch
    from transformers import TimmBackbone, TimmBackboneConfig

    probe.stage("build")
    assert timm.is_model("resnet10t")
    model = TimmBackbone(TimmBackboneConfig(backbone="resnet10t", use_pretrained_backbone=False)).eval()
    probe.stage("run")
    assert model(torch.ones(1, 3, 32, 32)).feature_maps
