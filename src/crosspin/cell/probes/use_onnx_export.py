"""The smallest real job of torch's tracing ONNX exporter on a transformers model."""

from __future__ import annotations

import inspect

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-onnx-export": {
        "test": "test_use",
        "summary": "Export a tiny CLIP text encoder to ONNX. The file is neither scanned nor run.",
        "needs": ["transformers", "torch", "onnx", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import torch

    from crosspin.cell.models import clip

    probe.stage("build")
    model = clip.text_encoder()
    probe.stage("convert")
    # This exporter is the only one before torch 2.5, and no longer the default from 2.9.
    choice = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    torch.onnx.export(model, (clip.token_ids(),), str(probe.folder / "clip.onnx"), opset_version=17, **choice)
    assert (probe.folder / "clip.onnx").stat().st_size
