"""Each kind of change that `fix` can make, and the evidence that leads to it."""

import json
import pickle
import sys

import pytest
from support.fixing import OLD_NAME, fix, install_and_run, targets
from support.user_environment import make_environment, publish_series, uv
from support.wheels import source_release, tiny_wheel, wheel_of_files

from crosspin.engine.environments.locked import find_interpreter
from crosspin.locking.uv import Uv


def test_a_package_that_is_imported_only_because_it_is_there_is_removed(folder, index, crosspin):
    index.add("core", "2.0.0", source="try: import addon\nexcept ImportError: addon = None\nif addon: addon.verbose")
    index.add("addon", "1.0.0")
    folder.write("script.py", "import core")
    make_environment(folder.root / ".venv", "core", "addon")
    report = fix(crosspin, status=0)
    assert targets(report) == [{"addon": None}]
    install_and_run(report)


def test_what_came_only_with_the_newer_release_does_not_stand_in_the_way(folder, index, crosspin):
    publish_series(index, "client", {"1.0.0": "", "2.0.0": ""})
    index.add("plugin", "1.0.0", requires=["client>=2"])
    index.add("app", "1.0.0", requires=["client==1.0.0"], source="inputs = 1")
    index.add("app", "2.0.0", uploaded="2024-03-01", requires=["client==2.0.0", "plugin"])
    folder.write("script.py", "import app\napp.inputs")
    make_environment(folder.root / ".venv", "app")
    report = fix(crosspin, status=0)
    assert targets(report) == [{"app": "1.0.0", "client": "1.0.0", "plugin": None}]
    install_and_run(report)


def test_of_two_packages_with_one_import_name_one_is_kept(folder, index, crosspin):
    index.add_wheel(wheel_of_files("vision-full", "1.0", {"vision/__init__.py": b"def track(): ..."}))
    index.add_wheel(wheel_of_files("vision-lite", "1.0", {"vision/__init__.py": b""}))
    folder.write("script.py", "import vision\nvision.track()")
    make_environment(folder.root / ".venv", "vision-full")
    uv("pip", "install", "vision-lite")
    report = fix(crosspin, status=0)
    assert targets(report) == [{"vision-lite": None, "vision-full": "1.0"}]
    install_and_run(report)


def test_a_package_that_imports_a_part_of_itself_by_its_own_name(folder, index, crosspin):
    again = b"import sys; sys.path.insert(0, __path__[0]); del sys.modules['vision']; import vision"
    for version, native in {"1.0": b"def track(): ...", "2.0": b""}.items():
        index.add_wheel(wheel_of_files("vision", version, {"vision/__init__.py": again, "vision/vision.py": native}))
    folder.write("script.py", "import vision\nvision.track()")
    make_environment(folder.root / ".venv", "vision")
    assert targets(fix(crosspin, status=0)) == [{"vision": "1.0"}]


def test_a_release_that_has_only_its_source(broken, index, crosspin):
    index.add_wheel(source_release(tiny_wheel("hub", "0.5.1", source=OLD_NAME)), "2024-05-02")
    assert targets(fix(crosspin, "--keep", "pipe", status=0)) == [{"hub": "0.5.1"}]


def test_a_module_that_is_not_named_after_its_package(broken, index, crosspin):
    index.add("openssl", "1.0.0", source="raise SystemExit('a stranger')")
    index.add_wheel(wheel_of_files("pyopenssl", "24.0.0", {"OpenSSL/__init__.py": b""}))
    broken.write("script.py", "import OpenSSL")
    assert targets(fix(crosspin, status=0)) == [{"pyopenssl": "24.0.0"}]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="needs a Python that lacks itertools.batched")
def test_another_python_comes_last_and_is_said(broken, crosspin):
    if not find_interpreter("3.12", Uv(broken.root)):
        pytest.skip("needs Python 3.12")
    broken.write("script.py", "import hub\nfrom itertools import batched")
    report = fix(crosspin, status=0)
    assert (targets(report), "another Python: 3.12" in report["reason"]) == ([{"python": "3.12"}], True)
    assert fix(crosspin, "--keep", "python", status=1)["status"] == "not-found"
    assert fix(crosspin, "--python", "3.12", status=0)["status"] == "passes"
    broken.write("script.py", "type Name = str")
    assert targets(fix(crosspin, status=0)) == [{"python": "3.12"}]
    install_and_run(report)


def test_a_pickle_names_the_release_that_saved_it(folder, index, crosspin):
    publish_series(index, "learn", {f"1.{minor}.0": f"def check(model): assert {minor} == 3" for minor in range(12)})
    (folder.root / "model.pkl").write_bytes(pickle.dumps({"_learn_version": "1.3.0"}))
    folder.write("script.py", "import learn, pickle\nlearn.check(pickle.load(open('model.pkl', 'rb')))")
    make_environment(folder.root / ".venv", "learn")
    assert targets(fix(crosspin, status=0)) == [{"learn": "1.3.0"}]


def test_a_handler_that_fails_does_not_hide_the_name_that_is_missing(folder, index, crosspin):
    publish_series(index, "quant", {f"0.{minor}.0": "Layout = 1" if minor < 5 else "" for minor in range(8)})
    index.add("pipe", "1.0.0", source="try: from quant import Layout\nexcept ImportError: logger.warning('no')")
    folder.write("script.py", "try: import pipe\nexcept Exception as error: raise RuntimeError('lazy') from error")
    make_environment(folder.root / ".venv", "pipe", "quant")
    done = crosspin("fix", "--json", "--", "python", "script.py", status=0)
    assert "[2] quant 0.4.0 (the nearest release that has quant.Layout): passes" in done.err


def test_advice_on_a_later_line_of_the_error_is_followed(folder, index, crosspin):
    refusal = "raise TypeError('Not allowed.\\nDowngrade proto to 1.2.x or lower.')"
    publish_series(index, "proto", {f"1.{minor}.0": refusal if minor > 2 else "" for minor in range(12)})
    folder.write("script.py", "import proto")
    make_environment(folder.root / ".venv", "proto")
    assert "proto 1.2.0 (the error mentions 1.2): passes" in crosspin("fix", "--", "python", "script.py").err


@pytest.mark.parametrize(
    "script",
    [
        "import hub\nif hub.__version__ < '0.9':\n    name = 1\nprint(name)",
        "import argparse, hub\nparser = argparse.ArgumentParser()\n"
        "hub.__version__ < '0.9' and parser.add_argument('--old')\nparser.parse_args(['--old=1'])",
    ],
)
def test_what_looks_like_the_users_mistake_may_come_from_a_release(broken, crosspin, script):
    broken.write("script.py", script)
    assert targets(fix(crosspin, status=0))[0] == {"hub": "0.8.0"}


def test_a_wrong_call_points_at_the_package_on_its_line(folder, index, crosspin):
    index.add("helper", "1.0.0", source="def work(): ...")
    publish_series(index, "lib", {"1.0.0": "def fill(a, b): ...", "2.0.0": "def fill(a, *, b): ..."})
    folder.write("script.py", "import helper\nfrom lib import fill as f\nhelper.work()\nf(1, 2)")
    make_environment(folder.root / ".venv", "lib", "helper")
    assert "lib 1.0.0 (the failing line uses it" in crosspin("fix", "--", "python", "script.py", status=0).err


def test_an_old_release_gets_the_module_that_it_takes_for_granted(folder, index, crosspin):
    index.add("six", "1.0.0")
    publish_series(index, "lib", {"1.0.0": "import six\ndef fill(a, b): ...", "2.0.0": "def fill(a, *, b): ..."})
    folder.write("script.py", "import lib\nlib.fill(1, 2)")
    make_environment(folder.root / ".venv", "lib")
    done = crosspin("fix", "--json", "--", "python", "script.py", status=0)
    assert (targets(done.json), "(with what it lacks): passes" in done.err) == (
        [{"lib": "1.0.0", "six": "1.0.0"}],
        True,
    )


def test_a_release_that_makes_the_script_stop_early_is_no_fix(folder, index, crosspin):
    sources = {"1.0.0": "def work(): ...", "1.1.0": "raise ImportError", "1.2.0": "def work(): 1 / 0"}
    publish_series(index, "lib", sources)
    folder.write("script.py", "try: import lib\nexcept ImportError: raise SystemExit\nlib.work()")
    make_environment(folder.root / ".venv", "lib")
    assert targets(fix(crosspin, status=0)) == [{"lib": "1.0.0"}]


def test_a_fix_says_which_declared_requirement_it_breaks(broken, crosspin):
    broken.write("requirements.txt", "hub>=0.8")
    assert fix(crosspin, "--keep", "pipe", status=0)["fixes"][0]["breaks"] == ["requirements.txt has hub>=0.8"]
    assert targets(fix(crosspin, status=0))[0] == {"pipe": "1.3.0"}


def test_the_release_that_the_project_asks_for_is_tried_first(broken, crosspin):
    broken.write("requirements.txt", "hub==0.2.0")
    done = crosspin("fix", "--json", "--", "python", "script.py", status=0)
    assert targets(done.json)[0] == {"hub": "0.2.0"}
    assert "hub 0.2.0 (your project asks for hub==0.2.0): passes" in done.err


def test_a_package_of_condas_is_varied_and_installed_by_conda(broken, crosspin):
    record = {"name": "hub-base", "files": ["lib/site-packages/hub-0.9.0.dist-info/METADATA"]}
    broken.write(".venv/conda-meta/hub-base-0.9.0-0.json", json.dumps(record))
    install = fix(crosspin, "--keep", "pipe", status=0)["fixes"][0]["install"]
    assert install.endswith(f" install --yes --prefix {broken.root}/.venv hub-base=0.5.0")


def test_an_index_with_no_dates(folder, index, crosspin):
    for minor in range(6):
        index.add("lib", f"1.{minor}.0", uploaded="", source=f"def work(): assert {minor} < 3")
    folder.write("script.py", "import lib\nlib.work()")
    make_environment(folder.root / ".venv", "lib")
    assert targets(fix(crosspin, status=0)) == [{"lib": "1.2.0"}]
