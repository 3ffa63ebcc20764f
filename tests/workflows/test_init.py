import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path
from unittest import mock

import pytest
from packaging.requirements import Requirement
from support import sample
from support.command import Crosspin

from crosspin.workflows.init import WORKFLOW
from crosspin.workflows.init.templating import GitHub, nightly_workflow
from crosspin.workflows.tox_settings import read_tox_settings

ROOT = Path(__file__).parents[2]
SOURCE = "git+file:///srv/crosspin@v1#subdirectory=a"
EVERYTHING = GitHub(shards=4, macos=True, pages=True, pull_request=True)
CONFIGS = {
    "none": ("tox.ini", None),
    "ini": ("tox.ini", "# mine\r\n[tox]\r\nrequires = tox>=4\r\nenv_list = mine\r\n"),
    "ini without [tox]": ("tox.ini", "[testenv:mine]\ncommands = true\n"),
    "setup.cfg": ("setup.cfg", "[tox:tox]\nenv_list = mine\n"),
    "tox.toml": ("tox.toml", '# mine\nenv_list = ["mine"]\n\n[env.mine]\ncommands = []\n'),
    "pyproject": ("pyproject.toml", '[tool.tox]\nrequires = ["tox>=4"] # mine\n'),
    "legacy": ("pyproject.toml", '[tool.tox]\nlegacy_tox_ini = """\n[tox]\nenv_list = mine\n"""\n'),
}


@pytest.fixture
def application(folder, index):
    sample.publish(index)
    folder.write("requirements.txt", "encoder>=1.1\npipeline\nconverter==1.0.0\n")
    return folder


@pytest.mark.parametrize(("name", "text"), CONFIGS.values(), ids=CONFIGS)
def test_tox_finds_the_requirement_and_a_second_init_changes_nothing(application, crosspin, tmp_path, name, text):
    if text:
        (application.root / name).write_bytes(text.encode())
    assert name in crosspin("init", "--from", SOURCE, "--json", status=0).json["written"]
    assert (application.root / name).read_text().count("mine") == (text or "").count("mine")
    needs = tmp_path / "needs.json"
    subprocess.run([sys.executable, "-m", "tox", "list", "--no-provision", needs], capture_output=True)
    required = [Requirement(each) for each in json.loads(needs.read_text())["requires"]]
    assert ("crosspin", SOURCE) in [(each.name, each.url) for each in required]
    before = application.snapshot(".")
    assert crosspin("init", "--from", SOURCE, "--json", status=0).json["written"] == []
    assert application.snapshot(".") == before


@pytest.mark.parametrize(
    ("python", "system", "needed"), [("3.11", "darwin", True), ("3.10", "linux", False), ("3.12", "win32", False)]
)
def test_tox_needs_nothing_new_where_cells_cannot_run(application, crosspin, tmp_path, python, system, needed):
    (tmp_path / "my clone").mkdir()
    application.write("tox.toml", "")
    crosspin("init", "--from", tmp_path / "my clone", status=0)
    required = map(Requirement, tomllib.loads((application.root / "tox.toml").read_text())["requires"])
    machine = {"python_version": python, "sys_platform": system}
    assert [not each.marker or each.marker.evaluate(machine) for each in required] == [needed] * 2


def test_the_first_matrix_runs_and_crosspin_comes_from_where_it_was_installed(application, crosspin):
    assert crosspin("init", "--json", status=0).json["cells"] == ["encoder11-pipeline10", "encoder12-pipeline20"]
    assert f"crosspin @ {ROOT.as_uri()}" in (application.root / "tox.ini").read_text()
    run = crosspin("run", "--quick", "--json")
    assert run.statuses == {"encoder11-pipeline10": "error", "encoder12-pipeline20": "pass"}


def test_releases_that_have_dropped_this_python_are_left_out(application, crosspin, index):
    index.add("encoder", "1.3.0", requires_python=">=3.99")
    assert crosspin("init", "--json", status=0).json["cells"][-1] == "encoder12-pipeline20"
    assert 'range = ">=1.1,<1.3.0"' in (application.root / "matrix/main.toml").read_text()


def test_the_workflow_is_one_short_job_that_can_write_nothing(application, crosspin):
    crosspin("init", "--github", "--from", SOURCE, status=0)
    text = (application.root / WORKFLOW).read_text()
    assert (text.count("runs-on"), "write" in text, "--accept" in text) == (1, False, False)
    assert len(text.splitlines()) <= 33


def test_the_tests_get_their_extras_pins_and_variables_and_no_tool(application, crosspin, index):
    for version in ("1.0.0", "2.0.0"):
        index.add("checker", version)
    tools = 'checker = "^1.0"\nmkautodoc = "*"\nno-wheel = "*"\nhub = { version = "<0.3", python = ">=3.8" }'
    application.write(
        "pyproject.toml", f"[tool.poetry.dev-dependencies]\n{tools}\nencoder = {{ version = '*', extras = ['x'] }}"
    )
    application.write("tox.ini", "[testenv]\nsetenv =\n  Mode = {toxinidir}/a\n  py27: OLD = 1\npassenv = MY_*")
    test = """
        import importlib.metadata, os
        def test_it():
            assert importlib.metadata.version("checker") == "1.0.0"
            assert (os.environ["Mode"], os.environ["MY_DB"], os.getenv("OLD")) == (os.path.abspath("a"), "db", None)
    """
    application.write("tests/test_it.py", test)
    cell = crosspin("init", "--json", status=0).json["cells"][-1]
    needs = tomllib.loads((application.root / "matrix/main.toml").read_text())["probes"][1]["needs"]
    assert needs == ["checker==1.*,>=1.0", 'hub<0.3; python_version >= "3.8"', "encoder[x]"]
    with mock.patch.dict(os.environ, MY_DB="db"):
        crosspin("run", cell, status=0)


def written_matrix(application):
    return tomllib.loads((application.root / "matrix/main.toml").read_text())


def test_the_list_that_has_pytest_counts_and_an_old_pin_of_it_does_not(application, crosspin, index):
    index.add("checker", "1.0.0")
    application.write("tests/test_it.py", "def test_it(): pass")
    application.write("tox.ini", "[testenv]\ndeps = hub")
    tools = 'pytest = "6.2.5"\nchecker = { version = "^1.0.0+cpu", source = "other" }'
    application.write("pyproject.toml", f"[tool.poetry.group.dev.dependencies]\n{tools}")
    cell = crosspin("init", "--json", status=0).json["cells"][-1]
    assert written_matrix(application)["probes"][1]["needs"] == ["hub", "pytest", "checker==1.*,>=1.0.0"]
    crosspin("run", cell, status=0)


def test_transformers_is_varied_though_only_the_tests_need_it(application, crosspin, index):
    for version in ("4.36.0", "4.37.0", "4.38.0"):
        index.add("transformers", version)
    application.write("requirements-test.txt", "transformers>=4.37")
    crosspin("init", status=0)
    axes = {axis["package"]: axis["range"] for axis in written_matrix(application)["axes"]}
    assert axes == {"transformers": ">=4.37", "encoder": ">=1.1"}


def test_the_oldest_cell_gets_the_oldest_python_that_its_releases_allow(application, crosspin, index, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "automatic")
    index.add("encoder", "1.1.9", requires_python=">=3.10")
    application.write("tox.ini", "[tox]\nenvlist = py38, py39, py310, py314")
    crosspin("init", status=0)
    assert written_matrix(application)["cells"] == ["encoder11-pipeline10-py310", "encoder12-pipeline20-py314"]


@pytest.mark.parametrize(
    "environments",
    [
        "py{39,310}-django{42,50}, lint",
        "py3{9-10}",
        "py{39-lowest,310}-drf{3.14,3.15}",
        "3.9, 3.10, pypy3",
        "py39-a,\n  py3.10-b",
    ],
)
def test_the_pythons_of_tox_are_read(folder, environments):
    (folder.root / "tox.ini").write_text(f"[tox]\nenvlist = {environments}")
    assert read_tox_settings(folder.root).pythons == ["3.9", "3.10"]


def test_a_failed_init_writes_nothing(application, crosspin):
    application.write("tox.toml", "env_list = [")
    before = application.snapshot(".")
    assert "tox.toml" in crosspin("init", status=2).err
    assert application.snapshot(".") == before


def test_a_flat_setuptools_project_still_builds_with_a_matrix_folder(folder, cache):
    folder.write("pyproject.toml", '[project]\nname = "flat"\nversion = "1"\ndependencies = ["six>=1.16"]\n')
    folder.write("flat/__init__.py", "import six")
    cells = Crosspin()("init", "--json", status=0).json["cells"]
    Crosspin()("run", cells[-1], status=0)


def test_the_example_project(tmp_path, cache, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/halfpack", tmp_path / "halfpack"))
    if sysconfig.get_python_version() != "3.11":
        pytest.skip("the example's cells run on Python 3.11")
    for cell in Crosspin()("run", "--json", status=1).cells.values():
        assert (cell["status"], cell["rescued_by"]) == ("non-finite", ["clamp"])
        assert cell["results"][0]["findings"][0]["neginf"] == 28


def test_our_own_workflows_start_with_the_templates():
    without_manual = re.sub(r"(?s) +# The manual.*?site/manual'\n", "", (ROOT / WORKFLOW).read_text())
    assert without_manual.startswith(nightly_workflow(".", EVERYTHING))


def test_the_workflow_uses_no_action_built_on_node_20():
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6, "download-artifact": 7}
    first_on_node_24 |= {"upload-pages-artifact": 5, "deploy-pages": 5}
    text = nightly_workflow(".", EVERYTHING)
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", text)
    assert len(used) == text.count("uses:")
    assert [(name, major) for name, major in used if int(major) < first_on_node_24[name]] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_accepts_the_workflows(application, crosspin):
    crosspin("init", "--github", "--from", SOURCE, status=0)
    for number, chosen in enumerate(itertools.product((0, 2), *[(False, True)] * 3)):
        github = GitHub(**dict(zip(vars(EVERYTHING), chosen, strict=True)))
        application.write(f".github/workflows/{number}.yml", nightly_workflow(".", github))
    files = [path for root in (application.root, ROOT) for path in root.glob(".github/workflows/*.yml")]
    assert len(files) == 19
    done = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
