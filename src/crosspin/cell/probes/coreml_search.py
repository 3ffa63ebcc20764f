"""Search for finite fp16 weights that coremltools' quantizers turn into inf or NaN."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["coremltools==9.0", "numpy==2.3.5", "scikit-learn"]
PROBES = {
    "coreml-quantizer-search": {
        "test": "test_quantizer_search",
        "summary": "Search for finite fp16 weights that Core ML's quantizers turn into inf or NaN.",
        "needs": ["numpy", "coremltools", "scikit-learn", "setuptools", "hypothesis"],
        "workarounds": [],
    },
}


def test_quantizer_search(probe: Probe) -> None:
    probe.stage("import")
    from crosspin.cell.quantizer_search import search, trial

    probe.stage("quantize")
    search.search_all(probe, trial.QUANTIZERS)
