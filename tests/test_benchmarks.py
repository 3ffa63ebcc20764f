"""The benchmarks use crosspin's private parts, and one that breaks shows it only at the end of a long run."""

import sysconfig
from pathlib import Path

import pytest

from crosspin.results.compare import probe_outcome
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
@pytest.mark.skipif(sysconfig.get_platform() != "linux-x86_64", reason="the table was measured there")
def test_plain_tox_gives_a_shipped_cell_its_accepted_outcome(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from plain_tox import run_plain_tox

    workspace = open_workspace(ROOT)
    accepted = workspace.store.accepted("pair-pyarrow-numpy").values()
    passing = next(cell for cell in accepted if cell.status == "pass" and not cell.inferred_from)
    _, probes = run_plain_tox([workspace.matrices.cell(passing.name)])
    assert list(map(probe_outcome, probes[passing.name])) == list(map(probe_outcome, passing.results))
