"""The smallest real job of transformers."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-transformers": {
        "test": "test_use",
        "summary": "Save a tiny BERT, load it with the Auto classes, and run it in a pipeline.",
        "needs": ["transformers", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    from transformers import AutoModel, AutoTokenizer, pipeline

    from crosspin.cell.models import bert

    probe.stage("build")
    folder = bert.saved(probe.folder)
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    probe.stage("run")
    features = pipeline("feature-extraction", model=model, tokenizer=tokenizer)("a tiny model")
    assert len(features[0][0]) == bert.WIDTH
