import subprocess
import sys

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
