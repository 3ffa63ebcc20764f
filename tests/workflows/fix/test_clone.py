"""`fix` with no environment, and the fix that it leaves."""

import os
import subprocess
import sys

import pytest
from support.fixing import fix, install_and_run, targets
from support.user_environment import publish_series, uv
from support.wheels import source_release, tiny_wheel

PYPROJECT = '[project]\nname = "mine"\nversion = "1"\ndependencies = [\n  "pipe==1.0.0", # why\n]\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requirements.txt", b"\xef\xbb\xbf# why\r\nPipe==1.0.0\r\n\r\n"),
        ("requirements.txt", "# why\r\npipe==1.0.0\r\n".encode("utf-16")),
        ("environment.yml", b"dependencies:\n  - pip:\n    - pipe==1.0.0 # why\n"),
    ],
)
def test_after_one_write_a_fresh_install_runs(clone, crosspin, name, content):
    (clone.root / name).write_bytes(content)
    report = fix(crosspin, "--write", status=0)
    assert (targets(report)[0], "+" in report["diff"]) == ({"hub": "0.5.0"}, True)
    assert not (clone.root / ".venv").exists()
    assert fix(crosspin, status=0)["status"] == "passes"
    install_and_run(report)


def test_without_write_no_file_changes(clone, crosspin):
    clone.write("requirements.txt", "pipe==1.0.0")
    before = clone.snapshot(".")
    report = fix(crosspin, status=0)
    assert clone.snapshot(".") == before
    install_and_run(report)


@pytest.mark.parametrize("options", [(), ("--write",)])
def test_the_fix_of_a_uv_project_survives_its_next_sync(clone, crosspin, options):
    clone.write("pyproject.toml", PYPROJECT)
    uv("sync", f"--python={sys.executable}")
    install_and_run(fix(crosspin, *options, status=0))
    uv("sync", "--upgrade")
    subprocess.run([".venv/bin/python", "script.py"], check=True)
    assert "# why" in (clone.root / "pyproject.toml").read_text()


def test_the_development_group_is_part_of_what_a_sync_installs(clone, crosspin):
    clone.write("pyproject.toml", f'{PYPROJECT}[dependency-groups]\ndev = ["hub<0.6"]\n[tool.uv]\n')
    assert fix(crosspin, status=0)["status"] == "passes"


def test_pins_that_conflict_are_repaired(clone, index, crosspin):
    for minor, needs in enumerate(["hub<0.3", "hub<0.3", "hub<0.7", "hub"]):
        index.add("trainer", f"1.{minor}.0", uploaded=f"2024-0{minor + 1}-01", requires=[needs])
    clone.write("requirements.txt", "trainer==1.0.0\nhub==0.5.0\npipe==1.0.0")
    report = fix(crosspin, "--write", status=0)
    assert targets(report) == [{"trainer": "1.2.0"}]
    install_and_run(report)


def test_a_pin_with_no_wheel_for_this_python_moves_to_the_nearest_that_has_one(clone, index, crosspin):
    index.add("fast", "1.0.0", tag="cp36-cp36m-any")
    publish_series(index, "fast", {"1.1.0": "", "1.2.0": ""})
    clone.write("requirements.txt", "fast==1.0.0\npipe")
    report = fix(crosspin, status=0)
    assert (targets(report), "has no wheel" in report["reason"]) == ([{"fast": "1.1.0"}], True)


def test_a_source_release_is_built_in_the_sandbox_and_one_that_fails_is_passed_over(clone, index, crosspin, tmp_path):
    stray = f"try: open({str(tmp_path / 'stray')!r}, 'w')\nexcept OSError: pass"
    for version, first in {"1.0.0": "raise SystemExit('no such option')", "1.1.0": stray, "1.2.0": stray}.items():
        index.add_wheel(source_release(tiny_wheel("old", version), first=first))
    clone.write("requirements.txt", "old==1.0.0")
    clone.write("script.py", "import old")
    assert targets(fix(crosspin, status=0)) == [{"old": "1.1.0"}]
    assert not (tmp_path / "stray").exists()


def test_all_imports_that_nothing_declares_are_found_at_once(clone, index, crosspin):
    for package in ("tqdm", "tabulate", "toolz"):
        index.add(package, "1.0.0")
    clone.write("script.py", "import tqdm, helper\ntry: import toolz\nexcept ImportError: pass")
    clone.write("helper.py", "import tabulate")
    report = fix(crosspin, "--write", status=0)
    assert (targets(report), report["runs"]) == ([{"tqdm": "1.0.0", "tabulate": "1.0.0"}], 1)
    install_and_run(report)


def test_the_day_of_the_last_commit_is_tried_and_only_what_matters_stays_old(clone, index, crosspin):
    """Nothing but the date points at units: it only changes a value, and the script imports others later."""
    names = ["units", *(f"other{letter}" for letter in "abcdefghij")]
    for name in names:
        publish_series(index, name, {f"1.{minor}.0": f"SCALE = {1 if minor < 3 else 10}" for minor in range(6)})
    clone.write("requirements.txt", "\n".join(names))
    clone.write("script.py", f"import {', '.join(names[::-1])}\nassert units.SCALE == 1")
    date = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2024-02-15T00:00:00Z")
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm start"
    subprocess.run(git, shell=True, check=True, env=os.environ | date)
    done = crosspin("fix", "--json", "--", "python", "script.py", status=0)
    assert (targets(done.json)[0], "the day of the last commit" in done.err) == ({"units": "1.2.0"}, True)


def test_an_index_that_is_down_is_no_fault_of_the_requirements(clone, index, crosspin):
    clone.write("requirements.txt", "pipe==1.0.0")
    before = clone.snapshot(".")
    for fault in (404, 503):
        index.fail(fault)
        crosspin("fix", "--write", "--", "python", "script.py", status=3)
    assert clone.snapshot(".") == before
