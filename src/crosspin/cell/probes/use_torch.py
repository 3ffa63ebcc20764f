"""The smallest real job of torch with numpy."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

PROBES = {
    "use-torch": {
        "test": "test_use",
        "summary": "Turn a tensor into an array and back.",
        "needs": ["torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import torch

    probe.stage("run")
    assert torch.from_numpy(torch.ones(2).numpy()).sum() == 2
