"""The smallest real job of accelerate."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-accelerate": {
        "test": "test_use",
        "summary": "Take one optimizer step through an Accelerator, and save the model.",
        "needs": ["accelerate", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import torch
    from accelerate import Accelerator

    probe.stage("run")
    accelerator, model = Accelerator(), torch.nn.Linear(2, 1)
    model, optimizer = accelerator.prepare(model, torch.optim.SGD(model.parameters(), lr=0.1))
    accelerator.backward(model(torch.ones(2)).sum())
    optimizer.step()
    accelerator.save_state(str(probe.folder))
    assert any(probe.folder.iterdir())
