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
from crosspin.specs.revisions import REVISIONS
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
    accepted.folder.edit(MATRIX, "2025-01-01", "2024-06-01")
    assert is_stale(accepted)


def test_a_result_keeps_its_own_cutoff_and_a_night_still_runs_the_new_lock(own, index):
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"', 'toolchain = ["tool"]')
    own.folder.write("test_a.py", "def test_one(): pass")
    own.crosspin("lock", status=0)
    own.run(status=0)
    own.crosspin("accept", status=0)
    index.add("tool", "2.0.0", uploaded="2025-03-01")
    own.crosspin("nightly", "--only=lock", "--cutoff=2025-06-01", status=0)
    listed = own.crosspin("list", "--json", status=0).cells["lib10"]
    assert (listed["status"], listed["stale"], listed["cutoff"]) == ("pass", False, "2025-01-01T23:59:59Z")
    assert own.crosspin("audit", "--cover", "--json", status=0).json["checked"] == ["lib10"]
    assert "lib10" in own.crosspin("nightly", "--only=run", "--json", status=0).json["ran"]


def test_an_old_latest_result_does_not_replace_one_that_a_night_has_accepted(own):
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"')
    own.result("def test_one(): pass")
    (latest,) = own.folder.root.glob("reports/latest/*/lib10.json")
    mine = latest.read_bytes()
    own.crosspin("nightly", "--only=lock", "--cutoff=2025-06-01", status=0)
    own.crosspin("run", "lib10", status=0)
    own.crosspin("accept", status=0)
    before = own.folder.snapshot("reports/accepted")
    latest.write_bytes(mine)
    own.crosspin("accept")
    assert own.folder.snapshot("reports/accepted") == before


@pytest.mark.parametrize(
    ("reading", "changed"),
    [
        ("[path.read_text() for path in [HERE / 'build/a.log'] if path.exists()]", "build/a.log"),
        ("sorted((HERE / 'cases').glob('*.txt'))", "cases/new.txt"),
        ("os.path.exists(HERE / 'switch')", "switch"),
        ("(HERE / 'switch').is_file()", "switch"),
        ("importlib.util.find_spec('optional')", "optional.py"),
        ("open(HERE / 'data.txt', 'a+').close()", "data.txt"),
        ("(HERE / 'link').read_text()", "../beside/data.csv"),
        ("open('../beside/data.csv').close()", "../beside/data.csv"),
        ("subprocess.run(['sh', '-c', 'cat d*.txt'])", "data.txt"),
        ("subprocess.run([sys.executable, '-c', 'open(\"da\" \"ta.txt\")'], env={})", "data.txt"),
        ("sqlite3.connect('file:cases/db?mode=rwc', uri=True)", "cases/db"),
    ],
)
def test_a_file_that_is_listed_looked_for_or_read_unseen_makes_it_stale(own, reading, changed):
    for name in ("cases/old.txt", "data.txt", "../beside/data.csv"):
        own.folder.write(name, "")
    (own.folder.root / "link").symlink_to("../beside/data.csv")
    head = "import importlib.util, os, pathlib, sqlite3, subprocess, sys\nHERE = pathlib.Path(__file__).parent\n"
    assert own.result(f"{head}def test_one(): {reading}")["status"] == "pass"
    own.crosspin("accept", status=0)
    own.crosspin("report", status=0)
    own.crosspin("report", "--out=site", status=0)
    assert not is_stale(own)
    own.folder.write(changed, "1")
    assert is_stale(own)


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
    assert b'"name":"lib10"' not in b"".join(own.folder.snapshot("reports/accepted").values())


def test_a_stale_cell_runs_only_the_exports_that_have_changed(own, index):
    for package in ("torch", "numpy", "transformers", "openvino"):
        index.add(package, "1.0.0")

    def kept(architectures, *options, toolchain=()):
        own.matrix("", f'exporters = ["openvino"]\narchitectures = {architectures}\ntoolchain = {list(toolchain)}')
        cell = own.crosspin("run", "lib10", "--json", *options).cells["lib10"]
        assert [result["probe"] for result in cell["results"]] == [f"openvino:{name}" for name in architectures]
        return [note.split(" results")[0] for note in cell["notes"]]

    assert kept(["bert", "t5"]) == []
    assert kept(["bert", "t5"]) == []  # it is not stale, so the user means to measure again
    assert kept(["bert", "t5", "vit"]) == ["2 of 3"]
    assert kept(["t5", "vit"], "--no-reuse") == []
    assert kept(["bert", "t5", "vit"], toolchain=["tool"]) == []  # another lock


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


STALE_MATRICES = """
import sys
from pathlib import Path
from crosspin.specs.revisions import REVISIONS
from crosspin.workflows.workspace import open_workspace
workspace = open_workspace(Path(sys.argv[1]), "linux-x86_64")
stored = [result for name in workspace.matrices.by_name for result in workspace.store.accepted(name).values()]
print(len(stored), sum(result.stale for result in workspace.staleness.mark(stored)), sys.modules["crosspin"].__file__)
"""


def test_a_comment_in_every_source_file_makes_no_result_stale(tmp_path):
    copy = shutil.copytree(Path(crosspin.__file__).parent, tmp_path / "crosspin")
    for path in (*copy.rglob("*.py"), *copy.rglob("*.toml")):
        path.write_text(f"{path.read_text()}\n# edited\n")
    stored, stale, used = subprocess.check_output([sys.executable, "-c", STALE_MATRICES, ROOT], cwd=tmp_path).split()
    assert (int(stored) > 4000, int(stale), Path(used.decode()).parent.resolve()) == (True, 0, copy)


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("judge", {"onnx", "tvm", "export-onnx"}),
        ("probe:onnx-clip", {"onnx"}),
        ("workaround:mixed-precision", {"tvm"}),
        ("exporter:onnx-script", {"export-onnx"}),
        ("builder:transformers", {"export-onnx"}),
        ("architecture:bert", {"export-onnx"}),
        ("architecture:llava", set()),
        ("reader:onnx", {"onnx", "export-onnx"}),
        ("reader:gguf", set()),
        ("own-probes", set()),
    ],
)
def test_a_raised_revision_makes_just_the_results_that_used_it_stale(monkeypatch, part, expected):
    monkeypatch.setitem(REVISIONS, part, REVISIONS.get(part, 1) + 1)
    workspace = open_workspace(ROOT, "linux-x86_64")
    stored = [result for name in ("onnx", "tvm", "export-onnx") for result in workspace.store.accepted(name).values()]
    assert {result.matrix for result in workspace.staleness.mark(stored) if result.stale} == expected


def test_every_shipped_cell_has_a_current_result():
    workspace = open_workspace(ROOT, "linux-x86_64")
    stored = [each for name in workspace.matrices.by_name for each in workspace.store.accepted(name).values()]
    current = {result.name for result in workspace.staleness.mark(stored) if result.is_settled and not result.stale}
    assert {cell.name for cell in workspace.known_cells(())} - current == set()
