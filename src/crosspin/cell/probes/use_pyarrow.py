"""The smallest real job of pyarrow with numpy."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

PROBES = {
    "use-pyarrow": {
        "test": "test_use",
        "summary": "Turn an array into Arrow and back.",
        "needs": ["pyarrow", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import numpy as np
    import pyarrow

    probe.stage("run")
    assert pyarrow.array(np.arange(3)).to_numpy().sum() == 3
