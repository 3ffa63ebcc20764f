import signal
import subprocess
import time

import pytest
from support import sample
from support.results import cell, probe
from support.user_environment import make_environment, publish_series, uv

from crosspin.answers.result_sets import ResultSet

OLD_NAME = "def cached_download(): ..."


@pytest.fixture
def broken(folder, index):
    """pipe 1.0 to 1.2 import a name that hub dropped in 0.6."""
    publish_series(index, "hub", {f"0.{minor}.0": OLD_NAME if minor < 6 else "" for minor in range(1, 10)})
    uses = "from hub import cached_download"
    publish_series(index, "pipe", {f"1.{minor}.0": uses if minor < 3 else "" for minor in range(6)}, requires=["hub"])
    folder.write("script.py", "import pipe")
    make_environment(folder.root / ".venv", "pipe==1.0.0", "hub==0.9.0")
    return folder


def fix(crosspin, *options, status=None):
    return crosspin("fix", "--json", *options, "--", "python", "script.py", status=status).json


def targets(report):
    return [{name: change["to"] for name, change in each["changes"].items()} for each in report["fixes"]]


def test_both_directions_are_offered_and_the_command_that_is_printed_works(broken, crosspin):
    broken.write("script.py", "open('log.txt', 'w').close(); open('notes.txt', 'w').close(); import pipe")
    broken.write("notes.txt", "mine")
    before = broken.snapshot(".")
    report = fix(crosspin, status=0)
    assert broken.snapshot(".") == before
    assert targets(report) == [{"pipe": "1.3.0"}, {"hub": "0.5.0"}]
    assert report["reason"] == "pipe 1.0.0 uses hub.cached_download, which hub 0.9.0 does not have."
    assert report["runs"] <= 7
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
    "script",
    [
        "import hub\nprnt(1)",
        "import hub\nif True print(1)",
        "import hub\nopen('gone.txt')",
        "import hub\nhub.cachd()",
        "import jsno",
    ],
)
def test_a_mistake_of_the_user_ends_the_search_at_once(broken, crosspin, script):
    broken.write("script.py", script)
    report = fix(crosspin, status=1)
    assert (report["status"], report["fixes"]) == ("not-versions", [])
    assert report["runs"] <= 3


def test_a_flaky_command_is_not_blamed_on_versions(broken, crosspin, tmp_path):
    broken.write(
        "script.py", f"import hub, os\nif not os.path.exists(mark := '{tmp_path}/mark'):\n os.mkdir(mark); assert 0"
    )
    report = fix(crosspin, status=1)
    assert (report["status"], report["runs"]) == ("not-versions", 2)


def test_a_failed_download_and_an_index_that_is_down_are_unknown(broken, crosspin, index):
    index.fail(503)
    assert fix(crosspin, status=3)["status"] == "unknown"
    broken.write("script.py", f"import hub, urllib.request\nurllib.request.urlopen('{index.url}')")
    report = fix(crosspin, status=3)
    assert (report["status"], report["runs"]) == ("unknown", 1)


def test_a_missing_package_is_a_fix(broken, crosspin, index):
    index.add("plotter", "2.0.0")
    broken.write("script.py", "import plotter")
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


def test_an_environment_that_breaks_a_declared_bound(folder, index, crosspin):
    publish_series(index, "core", {f"2.{minor}.0": "" for minor in range(4)})
    for minor in range(4):
        source = f"import core\nassert core.__version__ == '2.{minor}.0', 'no such operator'"
        index.add(
            "vision", f"0.{minor}.0", uploaded=f"2024-0{minor + 1}-01", requires=[f"core==2.{minor}.0"], source=source
        )
    folder.write("script.py", "import vision")
    make_environment(folder.root / ".venv", "--no-deps", "core==2.1.0", "vision==0.3.0")
    assert sorted(map(str, targets(fix(crosspin, status=0)))) == ["{'core': '2.3.0'}", "{'vision': '0.1.0'}"]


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


def test_ctrl_c_says_what_is_known_and_a_second_start_goes_on(broken, crosspin, tmp_path):
    waiting, hold = tmp_path / "waiting", tmp_path / "hold"
    hold.touch()
    wait = f"import os, time\nwhile os.path.exists('{hold}'):\n    open('{waiting}', 'w').close(); time.sleep(0.05)"
    broken.write("script.py", f"import pipe\n{wait}")
    process = crosspin.start("fix", "--keep", "pipe", "--", "python", "script.py")
    while not waiting.exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate()
    assert process.returncode == 130
    assert "cannot import name 'cached_download'" in out
    hold.unlink()
    second = crosspin("fix", "--json", "--keep", "pipe", "--", "python", "script.py", status=0)
    assert "Going on from 1 earlier run." in second.err
    assert "as it is" not in second.err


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
    monkeypatch.setattr("crosspin.workflows.fix.result_sets", lambda *_: iter([ResultSet("", {"sample": table})]))
    assert targets(fix(crosspin, status=0)) == [{"encoder": "1.1.0"}, {"encoder": "1.9.0"}]


def test_a_release_that_only_skips_the_failing_test_is_no_fix(broken, crosspin):
    script = """
        try:
            import pipe
        except ImportError:
            print("1 failed, 1 passed in 0.1s", flush=True)
            raise
        print("1 passed, 1 skipped in 0.1s")
    """
    broken.write("script.py", script)
    assert fix(crosspin, "--max-runs", "4", status=1)["status"] == "not-found"


def test_a_blank_line_in_a_record_changes_nothing(broken, crosspin):
    for record in broken.root.glob(".venv/lib/*/site-packages/*.dist-info/RECORD"):
        record.write_text(f"{record.read_text()}\n\n")
    assert fix(crosspin, status=0)["status"] == "fixed"
