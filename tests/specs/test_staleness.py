"""Whatever can change an outcome is in its key, and a stale result is never shown as current."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import Crosspin
from support.own_probes import MATRIX

import crosspin
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parents[2]
PROBE = '[[probes]]\nid = "a"\ntest = "test_a.py"\nmodel = "weights"'
TEST = """
    import importlib, pathlib, subprocess, sys
    import helper
    HERE = pathlib.Path(__file__).parent
    def test_one(probe):
        importlib.import_module("late")
        (HERE / "data.txt").read_text()
        subprocess.run([sys.executable, HERE / "child.py"], check=True)
"""
FILES = ["helper.py", "late.py", "data.txt", "child.py", "imported_by_child.py", "weights/model.bin", "conftest.py"]


@pytest.fixture
def accepted(own):
    for name in [*FILES, "unrelated.py", "README.md"]:
        own.folder.write(name, "import imported_by_child" if name == "child.py" else "")
    own.folder.write("pyproject.toml", '[project]\nversion = "1"\n[tool.pytest.ini_options]\nxfail_strict = false')
    own.matrix(PROBE)
    assert own.result(TEST)["status"] == "pass"
    own.crosspin("accept", status=0)
    return own


def is_stale(own):
    return own.crosspin("list", "--json", status=0).cells["lib10"]["stale"]


def test_each_thing_that_the_probe_depends_on_makes_it_stale_and_nothing_else_does(accepted):
    edits = [(name, "\n# edited", True) for name in [*FILES, "test_a.py"]]
    edits += [("pyproject.toml", "\naddopts = '-x'", True), (MATRIX, "\ntimeout = 5", True)]
    edits += [(name, "\n# edited", False) for name in ("unrelated.py", "README.md", "pyproject.toml", MATRIX)]
    for name, more, expected in edits:
        before = (accepted.folder.root / name).read_text()
        accepted.folder.append(name, more)
        assert is_stale(accepted) == expected, name
        (accepted.folder.root / name).write_text(before)
    accepted.folder.edit(MATRIX, "2025-01-01", "2025-06-01")
    assert is_stale(accepted)


def test_no_command_shows_a_stale_result_as_current(accepted):
    run = accepted.crosspin
    accepted.folder.write("freeze.txt", "lib==1.0.0")
    run("check", "freeze.txt", status=0)
    accepted.folder.write("helper.py", "1 / 0")

    assert "stale (was pass)" in run("list", status=0).out
    answer = run("check", "freeze.txt", "--json", status=3).json
    assert (answer["basis"], answer["stale"]) == ("none", ["lib10"])
    run("constraints", "--pin=lib==1.0.0", status=1)
    assert run("diff", "--json", status=3).json["stale"] == run("accept", "--json", status=3).json["stale"] == ["lib10"]
    run("report", status=0)
    page = (accepted.folder.root / "docs/compatibility.md").read_text()
    assert ("1 stale" in page, "✅" in page, "pip install" in page) == (True, False, False)
    run("report", "--out=site", status=0)
    assert ",stale," in (accepted.folder.root / "site/results.csv").read_text()
    assert json.loads((accepted.folder.root / "site/results.json").read_text())["cells"][0]["stale"]
    assert "lib10" in run("nightly", "--cutoff=2025-01-01", "--audit=0", "--json", status=1).json["ran"]


def test_a_changed_helper_misses_the_step_cache(own):
    own.folder.write("helper.py", "STATUS = 'pass'")
    step = "lambda: probe.record('x', helper.STATUS)"
    test = f"import helper\ndef test_one(probe): probe.once({step}, content='', packages=[])"
    assert own.result(test)["status"] == "pass"
    own.folder.write("helper.py", "STATUS = 'inaccurate'")
    assert own.run()["a"]["status"] == "inaccurate"


def test_a_workaround_does_not_share_the_plain_probes_step(own):
    own.folder.append(MATRIX, 'workarounds = ["w"]')
    step = "lambda: probe.record('x', 'inaccurate' if probe.workaround else 'pass')"
    own.folder.write("test_a.py", f"def test_one(probe): probe.once({step}, content='', packages=[])")
    assert own.run()["a+w"]["status"] == "inaccurate"


def test_accept_and_report_drop_a_cell_that_the_matrix_no_longer_has(own):
    own.folder.write("test_a.py", "def test_one(): pass")
    own.crosspin("run", "lib10", "lib11", "lib1.1.0", status=0)
    own.crosspin("accept", status=0)
    own.folder.edit(MATRIX, '">=1"', '">=1.1"')
    own.crosspin("report", status=0)
    page = (own.folder.root / "docs/compatibility.md").read_text()
    assert ("lib10" in page, "lib1.1.0" in page) == (False, True)
    assert own.crosspin("accept", "--json", status=0).json["dropped"] == ["lib10"]
    assert b'"lib10"' not in b"".join(own.folder.snapshot("reports/accepted").values())


def test_the_projects_wheel_is_in_the_source_of_a_pinned_cell(folder, cache):
    folder.write("pyproject.toml", '[project]\nname = "pkg"\nversion = "1"\n[tool.setuptools]\npackages = ["pkg"]')
    folder.write("test_a.py", "def test_one(): pass")
    axis = '[[axes]]\npackage = "six"\nversions = ["1.17.0"]\n[[probes]]\nid = "a"\ntest = "test_a.py"'
    folder.write(MATRIX, f'format = 1\ncutoff = 2026-01-01\nproject = "."\n{axis}')
    sources = set()
    for text in ("X = 1", "X = 2"):
        folder.write("pkg/__init__.py", text)
        (cell,) = Crosspin()("run", "--pin=six==1.17.0", "--probe=a", "--json", status=0).json["cells"]
        sources.add(cell["results"][0]["source"])
    assert len(sources) == 2


HASHES = """
from pathlib import Path
from crosspin.specs.probes import with_workarounds
from crosspin.specs.sources import source_hash
from crosspin.matrix.model import ProbeEntry
print(source_hash(with_workarounds(ProbeEntry("coreml-clip"), Path())[0].source, (), ["coreml"], None))
"""


def test_a_built_in_result_depends_on_its_workarounds_the_harness_and_its_own_reader(tmp_path):
    copy = shutil.copytree(Path(crosspin.__file__).parent, tmp_path / "crosspin")
    edits = {
        "cell/workarounds/mask_patch_new.py": True,
        "cell/plugin.py": True,
        "scan/tally.py": True,
        "scan/formats/coreml/blobs.py": True,
        "scan/formats/__init__.py": False,
        "scan/formats/safetensors.py": False,
        "cell/probes/tflite.py": False,
    }
    before = subprocess.check_output([sys.executable, "-c", HASHES], cwd=tmp_path)
    for name, matters in edits.items():
        (copy / name).write_text(f"{(copy / name).read_text()}\n# edited\n")
        after = subprocess.check_output([sys.executable, "-c", HASHES], cwd=tmp_path)
        assert (after != before) == matters, name
        before = after


def test_every_shipped_cell_has_a_current_result():
    workspace = open_workspace(ROOT, "linux-x86_64")
    stored = [each for name in workspace.matrices.by_name for each in workspace.store.accepted(name).values()]
    current = {result.name for result in workspace.staleness.mark(stored) if result.is_settled and not result.stale}
    assert {cell.name for cell in workspace.known_cells(())} - current == set()
