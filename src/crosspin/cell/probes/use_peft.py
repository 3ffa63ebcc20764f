"""The smallest real job of peft."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-peft": {
        "test": "test_use",
        "summary": "Add a LoRA to a tiny BERT, run it, save it and load it.",
        "needs": ["peft", "transformers", "accelerate", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import torch
    from peft import LoraConfig, PeftModel, get_peft_model
    from transformers import BertModel

    from crosspin.cell.models import bert

    probe.stage("build")
    model = get_peft_model(BertModel(bert.config()), LoraConfig(r=2, target_modules=["query"]))
    probe.stage("run")
    model.save_pretrained(str(probe.folder))
    loaded = PeftModel.from_pretrained(BertModel(bert.config()), str(probe.folder))
    assert loaded(input_ids=torch.tensor([[2, 5, 3]]))[0].shape[-1] == bert.WIDTH
