import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def tox(project, cache):
    project.write("tox.ini", "[tox]\nenv_list = own\n[testenv]\npackage = skip\ncommands = python -c pass\n")

    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "tox", *arguments], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_every_cell_is_listed_and_a_bare_tox_runs_none(tox):
    assert {"enc10-pipe10", "enc12-pipe20", "own"} <= set(tox("list", "--no-desc")[1].split())
    status, output = tox()
    assert status == 0
    assert "pipe20" not in output


def test_the_quick_cells_run_side_by_side_and_a_known_conflict_passes(tox, crosspin):
    assert tox("-m", "quick")[0] == 1
    crosspin("accept", status=0)
    status, output = tox("run-parallel", "-m", "quick")
    assert status == 0, output
    assert crosspin("list", "--json").statuses.items() >= {("enc11-pipe20", "pass"), ("enc10-pipe20", "conflict")}


def test_an_undeclared_cell_is_resolved_and_pytest_gets_the_arguments(tox):
    status, output = tox("-e", "enc12-pipe10-hub02", "--", "-k", "assemble")
    assert status == 0, output
    assert "1 passed" in output
    assert "non-finite" not in output


@pytest.mark.parametrize("name", ["enc11", "enc11-enc12-pipe20", "enc19-pipe20", "enk11-pipe20"])
def test_a_wrong_name_fails_and_offers_the_nearest(tox, name):
    status, output = tox("-e", name)
    assert status != 0
    assert "did you mean" in output


@pytest.mark.parametrize("has_shim", [False, True])
@pytest.mark.parametrize("is_axis", [False, True])
def test_a_missing_python_is_unknown(tox, project, tmp_path, monkeypatch, has_shim, is_axis):
    name = "enc11-pipe20"
    if is_axis:
        project.append(
            "matrix/sample.toml", '[[axes]]\npackage = "python"\nshort = "py"\noptional = true\nversions = ["3.39"]\n'
        )
        name += "-py339"
    else:
        project.edit("matrix/sample.toml", f'python = "3.{sys.version_info.minor}"', 'python = "3.39"')
    if has_shim:
        (tmp_path / "python3.39").write_text("#!/bin/sh\nexit 127\n")
        (tmp_path / "python3.39").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    status, output = tox("-e", name)
    assert status == 3, output
    assert "unknown" in output


def test_a_cell_with_a_local_version_or_an_epoch(tox, project, index):
    index.add("hub", "0.4.1+cpu")
    index.add("hub", "1!0.1")
    project.edit(
        "matrix/sample.toml",
        'quick = ["enc11-pipe20", "enc10-pipe20"]',
        'quick = ["enc11-pipe20-hub0.4.1+cpu", "enc11-pipe20-hub1!0.1"]',
    )
    status, output = tox("-m", "quick")
    assert status == 0, output
    assert "hub0.4.1+cpu: pass" in output
    assert "hub1!0.1: pass" in output


def test_a_project_with_a_space_in_its_path(tox, project, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project.root, project.root.with_name("my project")))
    status, output = tox("-e", "enc11-pipe20")
    assert status == 0, output


def test_our_own_configuration_in_a_clone_with_a_space(tmp_path):
    clone = tmp_path / "my clone"
    clone.mkdir()
    for path in Path(__file__).parents[2].glob("tox*.*"):
        shutil.copy(path, clone)
    subprocess.run([sys.executable, "-m", "tox", "list", "--no-provision", "needs"], cwd=clone, capture_output=True)
    assert f"crosspin @ {clone.as_uri()}" in json.loads((clone / "needs").read_text())["requires"]


def test_an_edit_by_hand_in_a_cells_environment_is_undone(tox, project):
    assert tox("-e", "enc11-pipe20")[0] == 0
    (site,) = project.root.glob(".tox/enc11-pipe20/lib/*/site-packages")
    (site / "edit.py").write_text("")
    assert tox("-e", "enc11-pipe20")[0] == 0
    assert not (site / "edit.py").exists()
