"""The smallest real job of sentence-transformers."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-sentence-transformers": {
        "test": "test_use",
        "summary": "Embed a sentence with a tiny BERT.",
        "needs": ["sentence-transformers", "transformers", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    from sentence_transformers import SentenceTransformer, util

    from crosspin.cell.models import bert

    probe.stage("build")
    model = SentenceTransformer(bert.saved(probe.folder))
    probe.stage("run")
    embeddings = model.encode(["a tiny model", "a model"])
    assert util.cos_sim(embeddings, embeddings).shape == (2, 2)
