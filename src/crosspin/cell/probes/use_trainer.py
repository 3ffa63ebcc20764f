"""The smallest real job of transformers' Trainer, which runs on accelerate."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-trainer": {
        "test": "test_use",
        "summary": "Train a tiny BERT for one step with transformers' Trainer.",
        "needs": ["transformers", "accelerate", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    from transformers import BertForSequenceClassification, Trainer, TrainingArguments

    from crosspin.cell.models import bert

    probe.stage("build")
    model = BertForSequenceClassification(bert.config())
    arguments = TrainingArguments(str(probe.folder), max_steps=1, report_to=[], save_strategy="no")
    trainer = Trainer(model, arguments, train_dataset=[{"input_ids": [2, 5, 3], "labels": 1}] * 2)
    probe.stage("run")
    assert trainer.train().global_step == 1
