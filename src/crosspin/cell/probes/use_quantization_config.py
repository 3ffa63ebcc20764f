"""transformers or diffusers beside a quantizer's package, which they import if it is installed."""

from __future__ import annotations

from typing import Any

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-transformers-torchao": {
        "test": "test_transformers",
        "summary": "Run a tiny BERT beside torchao, and load it quantized if a CPU allows.",
        "needs": ["transformers", "torchao", "accelerate", "torch", "numpy"],
    },
    "use-transformers-quanto": {
        "test": "test_transformers",
        "summary": "Run a tiny BERT beside optimum-quanto, and load it quantized if a CPU allows.",
        "needs": ["transformers", "optimum-quanto", "accelerate", "torch", "numpy"],
    },
    "use-transformers-bitsandbytes": {
        "test": "test_transformers",
        "summary": "Run a tiny BERT beside bitsandbytes, and load it quantized if a CPU allows.",
        "needs": ["transformers", "bitsandbytes", "accelerate", "torch", "numpy"],
    },
    "use-diffusers-torchao": {
        "test": "test_diffusers",
        "summary": "Run a tiny VAE beside torchao, and load it quantized if a CPU allows.",
        "needs": ["diffusers", "torchao", "accelerate", "torch", "numpy"],
    },
    "use-diffusers-quanto": {
        "test": "test_diffusers",
        "summary": "Run a tiny VAE beside optimum-quanto, and load it quantized if a CPU allows.",
        "needs": ["diffusers", "optimum-quanto", "accelerate", "torch", "numpy"],
    },
    "use-diffusers-bitsandbytes": {
        "test": "test_diffusers",
        "summary": "Run a tiny VAE beside bitsandbytes, and load it quantized if a CPU allows.",
        "needs": ["diffusers", "bitsandbytes", "accelerate", "torch", "numpy"],
    },
}
_CONFIGS = {"torchao": "torchao_int8", "quanto": "quanto_int8", "bitsandbytes": "bnb_nf4"}


def test_transformers(probe: Probe) -> None:
    probe.stage("import")
    import torch
    import transformers
    from transformers import BertModel

    from crosspin.cell.models import bert

    probe.stage("build")
    config = bert.config()
    config.hidden_size = config.intermediate_size = 64  # the smallest block of bitsandbytes
    _use(probe, transformers, BertModel(config), torch.tensor([[2, 5, 3]]))


def test_diffusers(probe: Probe) -> None:
    probe.stage("import")
    import diffusers
    import torch
    from diffusers import AutoencoderKL, DiffusionPipeline  # noqa: F401

    probe.stage("build")
    _use(probe, diffusers, AutoencoderKL(block_out_channels=(64,)), torch.ones(1, 3, 8, 8))


def _use(probe: Probe, library: Any, model: Any, given: Any) -> None:
    """A release that does not offer the quantizer on a CPU passes, if the plain model runs."""
    import torch

    from crosspin.cell.conversion import torch as configs
    from crosspin.cell.exporting.packed import is_not_offered, load, packed_weights

    model.save_pretrained(str(probe.folder))
    probe.stage("run")
    assert load(type(model), probe.folder)(given)[0].isfinite().all()

    probe.stage("quantize")
    try:
        config = getattr(configs, _CONFIGS[probe.id.rpartition("-")[2]])(library)
        quantized = load(type(model), probe.folder, quantization_config=config)
    except Exception as error:
        if not is_not_offered(error):
            raise
        probe.note(f"This {library.__name__} does not offer that quantizer on a CPU, so nothing was quantized.")
        return
    assert packed_weights(quantized), "The quantizer left every weight as it was."
    probe.stage("run")
    with torch.no_grad():
        assert quantized(given)[0].isfinite().all()
