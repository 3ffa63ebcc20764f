"""The smallest real job of optimum."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1"]
PROBES = {
    "use-optimum": {
        "test": "test_use",
        "summary": "Import optimum's exporters, and have it read a model's config and make an input.",
        "needs": ["optimum", "transformers", "torch", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    from optimum.exporters.tasks import TasksManager
    from optimum.utils import DummyTextInputGenerator, NormalizedTextConfig

    from crosspin.cell.models import bert

    probe.stage("run")
    task = TasksManager.map_from_synonym("default")
    assert DummyTextInputGenerator(task, NormalizedTextConfig(bert.config())).generate("input_ids").ndim == 2
