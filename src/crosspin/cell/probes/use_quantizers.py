"""The smallest real jobs of torchao, optimum-quanto and bitsandbytes, on torch alone."""

from __future__ import annotations

from typing import Any

from crosspin.cell.fixture import Probe

PROBES = {
    "use-torchao": {
        "test": "test_torchao",
        "summary": "Quantize a linear layer to int8 with torchao, and run it.",
        "needs": ["torchao", "torch", "numpy"],
    },
    "use-quanto": {
        "test": "test_quanto",
        "summary": "Quantize a linear layer to int8 with optimum-quanto, and run it.",
        "needs": ["optimum-quanto", "setuptools", "torch", "numpy"],
    },
    "use-bitsandbytes": {
        "test": "test_bitsandbytes",
        "summary": "Make a 4-bit layer of bitsandbytes, and run it if this release can without a GPU.",
        "needs": ["bitsandbytes", "setuptools", "torch", "numpy"],
    },
}
_WIDTH = 64


def test_torchao(probe: Probe) -> None:
    probe.stage("import")
    from torchao import quantization

    probe.stage("quantize")
    model = _layer()
    has_configs = hasattr(quantization, "Int8WeightOnlyConfig")
    quantization.quantize_(
        model, quantization.Int8WeightOnlyConfig() if has_configs else quantization.int8_weight_only()
    )
    _run(probe, model)


def test_quanto(probe: Probe) -> None:
    probe.stage("import")
    from optimum.quanto import freeze, qint8, quantize

    probe.stage("quantize")
    model = _layer()
    quantize(model, weights=qint8)
    freeze(model)
    _run(probe, model)


def test_bitsandbytes(probe: Probe) -> None:
    probe.stage("import")
    try:
        import bitsandbytes
    except RuntimeError as error:
        if "active drivers" in str(error):
            probe.untestable("With this triton, this bitsandbytes can be imported only where there is a GPU.")
        raise

    probe.stage("quantize")
    layer = bitsandbytes.nn.Linear4bit(_WIDTH, _WIDTH, quant_type="nf4")
    if "cpu" in getattr(bitsandbytes, "supported_torch_devices", ()):
        _run(probe, layer.to("cpu"))
    else:
        probe.note("This bitsandbytes needs a GPU, so nothing was quantized.")


def _layer() -> Any:
    import torch

    return torch.nn.Sequential(torch.nn.Linear(_WIDTH, _WIDTH))


def _run(probe: Probe, model: Any) -> None:
    import torch

    from crosspin.cell.exporting.packed import packed_weights

    assert packed_weights(model), "The quantizer left every weight as it was."
    probe.stage("run")
    with torch.no_grad():
        assert model(torch.ones(1, _WIDTH)).isfinite().all()
