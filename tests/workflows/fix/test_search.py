import os
import shutil
import signal
import subprocess
import time

import pytest
from support import sample
from support.fixing import OLD_NAME, fix, targets
from support.results import cell, probe
from support.user_environment import make_environment, publish_series, uv
from support.wheels import wheel_of_files

from crosspin.answers.result_sets import ResultSet


def test_both_directions_are_offered_and_the_command_that_is_printed_works(broken, crosspin):
    broken.write("script.py", "open('log.txt', 'w').close(); open('notes.txt', 'w').close(); import pipe")
    broken.write("notes.txt", "mine")
    before = broken.snapshot(".")
    report = fix(crosspin, "--all", status=0)
    assert broken.snapshot(".") == before
    assert targets(report) == [{"pipe": "1.3.0"}, {"hub": "0.5.0"}]
    assert report["reason"] == "pipe 1.0.0 uses hub.cached_download, which hub 0.9.0 does not have."
    assert report["runs"] <= 8
    uv(*report["fixes"][0]["install"].split()[1:])
    subprocess.run([".venv/bin/python", "script.py"], check=True)
    assert fix(crosspin, status=0)["status"] == "passes"


def test_a_kept_package_stays(broken, crosspin):
    assert targets(fix(crosspin, "--keep", "Pipe", status=0)) == [{"hub": "0.5.0"}]
    assert fix(crosspin, "--keep", "pipe", "--keep", "hub", status=1)["status"] == "not-found"


def test_a_freeze_that_includes_another_file_is_refused(broken, crosspin):
    broken.write("freeze.txt", "-r base.txt\nother==1")
    assert "not followed" in crosspin("fix", "--freeze", "freeze.txt", "--", "python", status=2).err


def test_a_freeze_stands_for_the_environment(broken, crosspin):
    (broken.root / "freeze.txt").write_bytes(b"\xef\xbb\xbfPipe==1.0.0\r\n\r\nhub==0.9.0\r\n")
    report = fix(crosspin, "--freeze", "freeze.txt", "--keep", "pipe", status=0)
    assert [each["install"] for each in report["fixes"]] == ["pip install hub==0.5.0"]


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("import hub\nprnt(1)", "not-versions"),
        ("import hub\nif True print(1)", "not-versions"),
        ("import hub\nopen('gone.txt')", "not-versions"),
        ("import hub\nhub.cachd()", "not-found"),
        ("import jsno", "not-found"),
    ],
)
def test_a_mistake_of_the_user_ends_the_search_at_once_and_only_proof_clears_versions(broken, crosspin, script, status):
    broken.write("script.py", script)
    report = fix(crosspin, status=1)
    assert (report["status"], report["fixes"]) == (status, [])
    assert report["runs"] <= 3


def test_a_flaky_command_is_not_blamed_on_versions(broken, crosspin, tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    broken.write("script.py", f"import hub, os\nif not os.listdir('{state}'):\n os.mkdir('{state}/mark'); assert 0")
    report = fix(crosspin, "--allow-write", state, status=1)
    assert (report["status"], report["runs"]) == ("not-versions", 2)


def test_a_failed_download_and_an_index_that_is_down_are_unknown(broken, crosspin, index):
    index.fail(503)
    assert fix(crosspin, status=3)["status"] == "unknown"
    broken.write("script.py", f"import hub, urllib.request\nurllib.request.urlopen('{index.url}')")
    report = fix(crosspin, status=3)
    assert (report["status"], report["runs"]) == ("unknown", 2)  # it gets a second try


def test_a_package_with_a_missing_imports_name_is_run_only_if_something_speaks_for_it(broken, crosspin, index):
    index.add("plotter", "2.0.0")
    broken.write("script.py", "import plotter")
    report = fix(crosspin, status=1)
    assert (report["runs"], "was not run" in report["reason"]) == (1, True)
    broken.write("requirements.txt", "plotter")
    assert fix(crosspin, status=0)["fixes"][0]["changes"] == {"plotter": {"from": None, "to": "2.0.0"}}


def test_a_culprit_that_the_traceback_does_not_name(folder, index, crosspin):
    publish_series(index, "globs", {f"1.{minor}.0": f"LIMIT = {int(minor < 4)}" for minor in range(9)})
    reader = "import globs\ndef read():\n    if not globs.LIMIT:\n        raise ValueError('bad pattern')"
    index.add("reader", "1.0.0", uploaded="2024-02-10", requires=["globs"], source=reader)
    folder.write("script.py", "import reader\nreader.read()")
    make_environment(folder.root / ".venv", "reader")
    assert targets(fix(crosspin, status=0)) == [{"globs": "1.3.0"}]


def test_a_second_error_further_on_leads_to_a_second_package(broken, index, crosspin):
    publish_series(index, "plotter", {"1.0.0": "def draw(): ...", "1.1.0": "def draw(): ...", "2.0.0": ""})
    uv("pip", "install", "plotter")
    broken.write("script.py", "import pipe\nimport plotter\nplotter.draw()")
    assert targets(fix(crosspin, "--keep", "pipe", status=0)) == [{"hub": "0.5.0", "plotter": "1.1.0"}]


def test_with_no_fix_the_report_says_how_far_a_change_got(broken, crosspin):
    broken.write("script.py", "import pipe\n{}['label']")
    report = fix(crosspin, "--keep", "pipe", "--keep", "python", "--max-runs", "5", status=1)
    assert "With hub 0.5.0 it gets further, to: KeyError: 'label'." in report["reason"]


def test_an_environment_that_breaks_a_declared_bound(folder, index, crosspin):
    publish_series(index, "core", {f"2.{minor}.0": "" for minor in range(4)})
    for minor in range(4):
        source = f"import core\nassert core.__version__ == '2.{minor}.0', 'no such operator'"
        index.add(
            "vision", f"0.{minor}.0", uploaded=f"2024-0{minor + 1}-01", requires=[f"core==2.{minor}.0"], source=source
        )
    folder.write("script.py", "import vision")
    make_environment(folder.root / ".venv", "--no-deps", "core==2.1.0", "vision==0.3.0")
    fixes = targets(fix(crosspin, "--all", status=0))
    assert sorted(map(str, fixes)) == ["{'core': '2.3.0'}", "{'vision': '0.1.0'}"]


def test_outputs_must_be_written_anew_and_be_finite(folder, index, crosspin):
    sample.publish(index)
    script = "import converter, encoder, pathlib\nconverter.save(encoder.MASK, pathlib.Path('model.safetensors'))"
    folder.write("script.py", script)
    make_environment(folder.root / ".venv", "converter", "encoder==1.2.0")
    assert targets(fix(crosspin, "--outputs", "*.safetensors", status=0)) == [{"encoder": "1.1.0"}]
    folder.write("old.onnx", "")
    assert "wrote nothing" in fix(crosspin, "--outputs", "*.onnx", "--max-runs", "1", status=1)["error"]


def test_a_probe_takes_the_place_of_a_command(project, crosspin):
    make_environment(project.root / ".venv", "encoder==1.1.0", "pipeline==1.0.0", "converter")
    report = crosspin("fix", "--json", "--keep", "pipeline", "--probe", "assemble", status=0).json
    assert targets(report) == [{"hub": "0.2.0"}]


def test_ctrl_c_says_what_is_known_and_a_second_start_goes_on(broken, crosspin, cache, tmp_path_factory, monkeypatch):
    signals = tmp_path_factory.mktemp("signals")
    waiting, hold, options = signals / "waiting", signals / "hold", ("--keep", "pipe", "--allow-write", signals)
    monkeypatch.setenv("SERVICE_TOKEN", "made-up-0123456789")
    hold.touch()
    wait = f"import os, time\nwhile os.path.exists('{hold}'):\n    open('{waiting}', 'w').close(); time.sleep(0.05)"
    broken.write("script.py", f"import os; print(os.environ)\nimport pipe\n{wait}")
    process = crosspin.start("fix", *options, "--", "python", "script.py")
    while not waiting.exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate()
    assert process.returncode == 130
    assert "cannot import name 'cached_download'" in out
    (journal,) = (cache / "journals").iterdir()
    assert (journal.stat().st_mode & 0o077, "made-up" in journal.read_text()) == (0, False)
    hold.unlink()
    second = crosspin("fix", "--json", *options, "--", "python", "script.py", status=0)
    assert "Going on from 1 earlier run." in second.err
    assert second.err.index("as it is") < second.err.index("Going on")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give the command after --"),
        (("--keep", "absent", "--", "python"), "does not have it"),
        (("--python", "nowhere", "--", "python"), "--python nowhere"),
        (("--outputs", "../*", "--", "python"), "inside the current folder"),
        (("--", "no-such-program"), "cannot be run"),
    ],
)
def test_bad_input(broken, crosspin, arguments, message):
    assert message in crosspin("fix", *arguments, status=2).err


def test_a_table_that_has_the_error_points_both_ways(folder, index, crosspin, monkeypatch):
    """The script hides the package, so nothing else leads to it."""
    error = "ValueError: the mask holds a value that is too large"
    versions = [f"1.{minor}.0" for minor in range(12)]
    bad = versions[2:9]
    publish_series(index, "encoder", {each: f"raise SystemExit({error!r})" if each in bad else "" for each in versions})
    make_environment(folder.root / ".venv", "encoder==1.5.0")
    folder.write("script.py", "__import__('enc' + 'oder')")
    failure = probe(status="error", error=error)
    table = [cell({"encoder": each}, failure if each in bad else probe()) for each in versions]
    shipped = "crosspin.workflows.fix.diagnosis.by_table.result_sets"
    monkeypatch.setattr(shipped, lambda *_: iter([ResultSet("", {"sample": table})]))
    assert targets(fix(crosspin, "--all", status=0)) == [{"encoder": "1.1.0"}, {"encoder": "1.9.0"}]


@pytest.mark.parametrize("runner", [["pytest", "-qq", "-p", "no:terminalprogress"], ["python", "-m", "unittest"]])
def test_a_release_that_only_skips_the_failing_test_is_no_fix(folder, index, crosspin, runner):
    publish_series(
        index, "lib", {"1.0.0": "def work(): ...", "1.1.0": "raise ImportError", "1.2.0": "def work(): 1 / 0"}
    )
    make_environment(folder.root / ".venv", "lib", "pytest")
    tests = """
        import unittest
        class Tests(unittest.TestCase):
            def test_other(self): pass
            def test_lib(self):
                try: import lib
                except ImportError: self.skipTest("no lib")
                lib.work()
    """
    folder.write("test_it.py", tests)
    assert targets(crosspin("fix", "--json", "--", *runner, status=0).json) == [{"lib": "1.0.0"}]


def test_a_release_that_cannot_be_installed_is_one_skipped_candidate(broken, index, crosspin):
    wheel = wheel_of_files("hub", "0.5.0", {"hub/__init__.py": OLD_NAME.encode(), "hub-0.5.0.data/nowhere/x": b""})
    index.add_wheel(wheel, "2024-05-01")
    done = crosspin("fix", "--json", "--keep", "pipe", "--", "python", "script.py", status=0)
    assert (targets(done.json), "[skipped] hub 0.5.0" in done.err) == ([{"hub": "0.4.0"}], True)


@pytest.mark.parametrize("damage", ["bytecode", "source", "missing"])
def test_a_damaged_environment_is_named_with_the_command_that_mends_it(broken, crosspin, damage):
    uv("pip", "install", "--compile-bytecode", "hub==0.5.0")
    (package,) = broken.root.glob(".venv/lib/*/site-packages/hub")
    if damage == "missing":
        shutil.rmtree(package)
    else:
        os.truncate(next(package.rglob("*.pyc" if damage == "bytecode" else "*.py")), 30)
    report = fix(crosspin, status=1)
    assert (report["status"], "damaged" in report["reason"]) == ("not-versions", True)
    uv(*report["reason"].partition("Run: uv ")[2].split())
    subprocess.run([".venv/bin/python", "script.py"], check=True)


def test_a_large_download_is_announced(broken, crosspin, monkeypatch):
    monkeypatch.setattr("crosspin.workflows.trials._LARGE_DOWNLOAD_BYTES", 100)
    assert "Downloading hub 0.5.0, unless" in crosspin("fix", "--", "python", "script.py", status=0).err


def test_a_requires_python_that_only_installers_accept_drops_no_release(broken, index, crosspin):
    index.add("hub", "0.5.1", uploaded="2024-05-02", source=OLD_NAME, requires_python=">=3.6.*")
    assert targets(fix(crosspin, "--keep", "pipe", status=0)) == [{"hub": "0.5.1"}]


def test_the_cooldown_of_the_environments_installer_holds(broken, crosspin, monkeypatch):
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2024-03-15")
    assert targets(fix(crosspin, status=0)) == [{"hub": "0.3.0"}]


def test_a_blank_line_in_a_record_changes_nothing(broken, crosspin):
    for record in broken.root.glob(".venv/lib/*/site-packages/*.dist-info/RECORD"):
        record.write_text(f"{record.read_text()}\n\n")
    assert fix(crosspin, status=0)["status"] == "fixed"
