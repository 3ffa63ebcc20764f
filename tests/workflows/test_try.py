import socket
import sys

import numpy as np
import pytest
from support import sample
from support.user_environment import make_environment, publish_series
from uv import find_uv_bin

AXES = ("--axis", "Alpha>=1", "--axis", "beta")


@pytest.fixture
def script(folder, index):
    """It passes up to alpha 1.4, and needs its folder's files and a package that is on no axis."""
    publish_series(index, "alpha", {f"1.{minor}.0": "def old(): ..." if minor < 5 else "" for minor in range(9)})
    publish_series(index, "beta", {f"2.{minor}.0": "" for minor in range(3)})
    index.add("beta", "2.3.0", requires=["alpha>=1.1"])
    index.add("helper", "1.0.0")
    folder.write("data.txt", "")
    folder.write("script.py", "import helper, beta\nfrom alpha import old\nopen('data.txt'); open('new.txt', 'x')")
    make_environment(folder.root / ".venv", "helper", "alpha==1.2.0")
    return folder


def expected(name):
    if name == "alpha10-beta23":
        return "conflict"
    return "pass" if name < "alpha15" else "error"


def test_a_sweep_gives_the_whole_grid_and_labels_what_it_inferred(script, crosspin):
    before = script.snapshot(".")
    cells = crosspin("try", *AXES, "--json", "--", "python", "script.py", status=1).cells
    assert script.snapshot(".") == before
    assert len(cells) == 36
    assert {name: cell["status"] for name, cell in cells.items()} == {name: expected(name) for name in cells}
    inferred = [cell for cell in cells.values() if cell["basis"] == "inferred"]
    assert len(inferred) >= 10
    assert all(cells[cell["inferred_from"]]["basis"] == "measured" and not cell["results"] for cell in inferred)
    failed = cells["alpha18-beta20"]["results"][0]
    assert (failed["stage"], "cannot import name 'old'" in failed["error"]) == ("import", True)
    assert cells["alpha10-beta23"]["clash"]["package"] == "alpha"


def test_the_grid_as_text(script, crosspin):
    out = crosspin("try", "--axis", "alpha>=1.4", "--pin", "beta<2.1", "--", "python", "script.py", status=1).out
    rows = [line.split() for line in out.splitlines()[2:7]]
    assert rows == [["1.4.0", "pass"], ["1.5.0", "A"], ["1.6.0", "A"], ["1.7.0", "(A)"], ["1.8.0", "A"]]
    assert "A  error, as in alpha15: command: ImportError" in out


def test_a_saved_grid_runs_as_a_matrix_with_the_same_outcomes(script, crosspin, index, monkeypatch):
    monkeypatch.setenv("PLACE", index.url)
    script.append("script.py", "import os, urllib.request; urllib.request.urlopen(os.environ['PLACE'])")
    options = ("try", "--axis", "alpha>=1.4,<1.6", "--axis", "beta==2.0.0", "--all", "--save", "--json")
    tried, ran = crosspin(*options, "--", ".venv/bin/python", "script.py"), crosspin("run", "--json")
    assert tried.statuses == ran.statuses == {"alpha14-beta20": "pass", "alpha15-beta20": "error"}
    for key in ("reason", "stage"):
        assert tried.cells["alpha15-beta20"][key] == ran.cells["alpha15-beta20"][key]
    assert not (script.root / "new.txt").exists()
    assert "already" in crosspin(*options, "--", "python", "script.py", status=2).err


def test_without_an_environment_it_starts_from_an_empty_one_and_scans_outputs(folder, index, crosspin):
    sample.publish(index)
    code = "import converter, encoder, pathlib; converter.save(encoder.MASK, pathlib.Path('m.safetensors'))"
    options = ("--axis", "encoder>=1.1", "--pin", "converter", "--outputs", "*.safetensors", "--json")
    cells = crosspin("try", *options, "--", "python", "-c", code, status=1).cells
    assert [cell["status"] for cell in cells.values()] == ["pass", "non-finite"]
    assert cells["encoder12"]["results"][0]["findings"][0]["neginf"] == 2


def test_a_probe_takes_the_place_of_a_command(project, crosspin):
    options = ("--axis", "hub>=0.2,<0.4", "--pin", "pipeline==1.0.0", "--probe", "assemble", "--json")
    assert crosspin("try", *options, status=1).statuses == {"hub02": "pass", "hub03": "error"}


def test_bisect_takes_a_command(script, crosspin):
    done = crosspin(
        "bisect",
        "alpha",
        "--from",
        "1.0.0",
        "--to",
        "1.8.0",
        "--pin",
        "beta<2.3",
        "--json",
        "--",
        "python",
        "script.py",
        status=0,
    )
    assert (done.json["before"], done.json["after"]) == ("1.4.0", "1.5.0")
    assert "cannot import name 'old'" in done.err


def test_an_outage_is_no_failure(script, crosspin, index):
    index.fail(503, only="/files/")
    done = crosspin("try", "--axis", "beta", "--json", "--", "python", "script.py", status=3)
    assert "error" in done.json or set(done.statuses.values()) == {"unknown"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--", "python"), "give an axis"),
        (("--axis", "alpha"), "give either a command"),
        (("--axis", "alpha>9", "--", "python"), "no release of alpha>9"),
        (("--axis", "alpha", "--pin", "ALPHA<2", "--", "python"), "given twice"),
        (("--axis", "python>=3.9", "--", "python"), "vary Python"),
    ],
)
def test_bad_input(script, crosspin, arguments, message):
    assert message in crosspin("try", *arguments, status=2).err


def test_a_command_that_skips_every_test_is_no_pass(script, crosspin):
    script.write("test_it.py", "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.skipTest('')")
    found = crosspin("try", "--axis", "alpha==1.2.*", "--json", "--", "python", "-m", "unittest", "test_it", status=1)
    assert set(found.statuses.values()) == {"untestable"}


def on_three(crosspin, *words, status):
    return crosspin("try", "--axis", "alpha>=1.4,<1.7", "--all", "--json", *words, status=status)


def test_a_path_to_the_real_environment_has_the_versions_or_is_refused(script, crosspin, sandbox):
    script.write("run.sh", f"python -c pass; {script.root}/.venv/bin/python -c 'from alpha import old'")
    done = on_three(crosspin, f"--sandbox={sandbox}", "--", "sh", "run.sh", status=1 if sandbox == "overlay" else 2)
    assert list(done.statuses.values()) == ["pass", "error", "error"] if done.status == 1 else "alpha 1.2.0" in done.err


@pytest.mark.parametrize(
    "line",
    [
        "python -c 'import alpha'; PYTHONPATH=. ../other/bin/python -c 'from alpha import old'",
        'python -c \'import subprocess as s; s.run(["../other/bin/python", "-c", "import alpha"], env={})\'',
    ],
)
def test_a_command_that_goes_on_in_another_environment_is_refused(script, crosspin, sandbox, line):
    make_environment(script.root.parent / "other", "alpha==1.0.0")
    script.write("run.sh", line)
    assert "used alpha 1.0.0" in on_three(crosspin, f"--sandbox={sandbox}", "--", "sh", "run.sh", status=2).err


def test_a_tool_from_another_environment_may_run_beside_the_command(script, crosspin):
    script.write("run.sh", f"{sys.executable} -c pass; python -c pass")
    on_three(crosspin, "--", "sh", "run.sh", status=0)
    script.write("run.sh", f"{sys.executable} -c pass")
    assert "ran the Python of" in on_three(crosspin, "--", "sh", "run.sh", status=2).err


def test_a_command_that_installs_other_versions_is_refused(script, crosspin):
    script.write("run.sh", f"{find_uv_bin()} pip install alpha==1.0.0 && python -c 'from alpha import old'")
    assert "used alpha 1.0.0" in on_three(crosspin, "--", "sh", "run.sh", status=2).err


def test_the_users_own_sitecustomize_still_runs(script, crosspin, monkeypatch):
    script.write("hooks/sitecustomize.py", "MINE = True")
    monkeypatch.setenv("PYTHONPATH", "hooks")
    on_three(crosspin, "--", "python", "-c", "from sitecustomize import MINE", status=0)


def test_an_old_output_behind_a_link_is_neither_counted_nor_overwritten(script, crosspin, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    np.save(data / "w.npy", np.ones(2))
    (script.root / "out").symlink_to(data)
    np.save(script.root / "new.npy", np.zeros(2))
    code = "import alpha, shutil\nif hasattr(alpha, 'old'): shutil.copy('new.npy', 'out/w.npy')"
    found = on_three(crosspin, "--outputs", "out/*.npy", "--", "python", "-c", code, status=1)
    assert list(found.statuses.values()) == ["pass", "error", "error"]
    assert np.load(data / "w.npy").all()
    assert "--outputs" in on_three(crosspin, "--outputs", "**.npy", "--", "true", status=2).err


def test_runs_that_need_the_same_port_go_one_at_a_time(script, crosspin):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    code = f"import socket, time; server = socket.create_server({address}); time.sleep(1)"
    on_three(crosspin, "--", "python", "-c", code, status=0)


def test_a_command_that_makes_or_picks_its_own_environment_is_refused(script, crosspin):
    uv = find_uv_bin()
    script.write("run.sh", f"python -c pass; {uv} venv .tox/py; {uv} pip install -p .tox/py alpha==1.0.0")
    assert ".tox/py" in on_three(crosspin, "--", "sh", "run.sh", status=2).err
    script.write("run.sh", f"env -i {sys.executable} -c pass")
    assert "never started" in on_three(crosspin, "--", "sh", "run.sh", status=2).err
    on_three(crosspin, "--", "sh", "-c", "PYTHONPATH=. python -c pass", status=0)


def test_what_a_run_writes_beside_the_folder_is_gone_for_the_next(script, crosspin):
    on_three(crosspin, "--", "python", "-c", "import os; os.mkdir('../built-by-a-run')", status=0)


def test_a_script_on_standard_input_is_refused(script, crosspin):
    assert "no standard input" in on_three(crosspin, "--", "python", "-", status=2).err


def test_a_copy_of_the_package_on_pythonpath_is_refused(script, crosspin, monkeypatch):
    script.write("mods/alpha/__init__.py", "")
    monkeypatch.setenv("PYTHONPATH", "mods")
    assert "another alpha, from mods" in on_three(crosspin, "--", "python", "-c", "import alpha", status=2).err


def test_a_leftover_of_another_version_is_named(script, crosspin):
    (site,) = script.root.glob(".venv/lib/*/site-packages")
    script.write(f"{site}/alpha-1.0.0.dist-info/METADATA", "Name: alpha\nVersion: 1.0.0")
    assert "remove the leftover" in on_three(crosspin, "--", "python", "-c", "", status=2).err


def test_a_variable_that_is_not_utf8(script, crosspin, monkeypatch):
    monkeypatch.setenv("PLACE", "caf\udce9")
    on_three(crosspin, "--", "python", "-c", "", status=0)
