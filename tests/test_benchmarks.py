"""The benchmarks use crosspin's private parts, and one that breaks shows it only at the end of a long run."""

import json
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from crosspin.engine.judge.events import of_kind, read_events
from crosspin.results.compare import probe_outcome
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parent.parent
# One with pins of its own imports nothing of crosspin.
NAMES = sorted(path.stem for path in ROOT.glob("benchmarks/*.py") if not path.read_text().startswith("# /// script"))


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_finds_all_that_it_imports(monkeypatch, name):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    assert runpy.run_path(str(ROOT / "benchmarks" / f"{name}.py"))["__doc__"]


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


@pytest.mark.parametrize(("options", "reached"), [({"stop_after_failed_import": True}, False), ({}, True)])
def test_plain_tox_goes_on_after_a_failed_import(tmp_path, monkeypatch, options, reached):
    """Otherwise it does less work than crosspin, which starts pytest again."""
    tests = tmp_path / "test_two.py"
    tests.write_text("def test_a(probe):\n    probe.stage('import')\n    import absent\ndef test_b(probe):\n    pass\n")
    tasks = [
        {"id": name, "test": f"{tests}::test_{name}", "folder": str(tmp_path / name), "model": None, "options": {}}
        for name in "ab"
    ]
    (tmp_path / "job.json").write_text(json.dumps({"tasks": tasks, "reuse": None, **options}))
    monkeypatch.setenv("CROSSPIN_JOB", "job.json")
    subprocess.run([sys.executable, "-m", "pytest", "-p", "crosspin.cell.plugin"], cwd=tmp_path, check=False)
    assert of_kind(read_events(tmp_path / "a"), "failure")
    assert bool(of_kind(read_events(tmp_path / "b"), "end")) == reached
