"""A pass rests on evidence that every selected test ran to its end, and that the process exited cleanly."""

import pytest
from support.own_probes import MATRIX

PASSING = "def test_one(): pass\ndef test_two(): pass\n"
SEGFAULT = "import os\ndef {hook}: os.kill(os.getpid(), 11)"


@pytest.mark.parametrize("top", ["", 'warm = [["lib"]]'], ids=["cold", "warm"])
@pytest.mark.parametrize(
    "conftest",
    [
        SEGFAULT.format(hook="pytest_sessionfinish()"),
        SEGFAULT.format(hook="pytest_runtest_logfinish()"),
        "import atexit, os\natexit.register(os.kill, os.getpid(), 11)",
    ],
    ids=["at the end", "between tests", "at exit"],
)
def test_a_segfault_outside_any_test_is_a_crash(own, conftest, top):
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"', top)
    result = own.result(PASSING, conftest)
    assert (result["status"], result["signal"]) == ("crash", "SIGSEGV")


@pytest.mark.parametrize(
    ("test", "conftest", "error"),
    [
        ("def test_one(request): request.session.shouldstop = 'enough'\ndef test_two(): 1 / 0", "", "1 of 2 tests"),
        ("import pytest\ndef test_one(): pytest.exit('bye', 0)\ndef test_two(): pass", "", "0 of 2 tests: Exit: bye"),
        ("import pytest\n@pytest.mark.xfail(strict=True)\ndef test_one(): pass", "", "XPASS(strict)"),
        (PASSING, "def pytest_sessionfinish(session): session.exitstatus = 1", "No test failed, but pytest did"),
        (PASSING, "def pytest_runtestloop(): return True", "0 of 2 tests"),
        ("def test_one(): 1 / 0", "def pytest_sessionfinish(session): session.exitstatus = 0", "ZeroDivisionError"),
        ("import sys\nsys.exit(0)\ndef test_one(): pass", "", "pytest"),
    ],
    ids=["shouldstop", "exit", "strict xfail", "status set", "no loop", "status hidden", "exit on import"],
)
def test_anything_short_of_a_whole_run_is_an_error(own, test, conftest, error):
    result = own.result(test, conftest)
    assert result["status"] == "error"
    assert error in result["error"]


@pytest.mark.parametrize("target", ["pathlib.Path.open", "builtins.open", "os.write", "json.dumps"])
def test_a_mock_does_not_hide_a_failure(own, target):
    test = f"""
        from unittest import mock
        def test_one(): pass
        def test_two(monkeypatch):
            monkeypatch.setattr({target!r}, mock.MagicMock())
            assert 1 == 2
    """
    result = own.result(test)
    assert (result["status"], result["failed_tests"]) == ("error", ["test_a.py::test_two"])


def test_a_linked_test_file_runs(own, tmp_path):
    (tmp_path / "elsewhere.py").write_text("def test_one(): 1 / 0")
    own.folder.write("suite/test_plain.py", PASSING)
    (own.folder.root / "suite/test_linked.py").symlink_to(tmp_path / "elsewhere.py")
    own.matrix('[[probes]]\nid = "a"\ntest = "suite"')
    assert own.run()["a"]["tests"] == {"failed": 1, "passed": 2}


def test_a_skipped_module_is_shown(own):
    own.folder.write("suite/test_plain.py", PASSING)
    own.folder.write("suite/test_extra.py", "import pytest\npytest.importorskip('absent')\ndef test_one(): pass")
    own.matrix('[[probes]]\nid = "a"\ntest = "suite"')
    out = own.crosspin("run", "lib10", status=0).out
    assert "Skipped: suite/test_extra.py: could not import 'absent'" in out
    assert "1 skipped, 2 passed" in out


@pytest.mark.parametrize("mark", ["skip(reason='no')", "xfail(run=False, reason='no')"])
def test_a_probe_in_which_no_test_ran_is_untestable(own, mark):
    assert own.result(f"import pytest\n@pytest.mark.{mark}\ndef test_one(): pass")["status"] == "untestable"


def test_an_expected_failure_is_what_pytest_says_and_is_shown(own):
    result = own.result("import pytest\n@pytest.mark.xfail(reason='known')\ndef test_one(): 1 / 0")
    assert (result["status"], result["notes"]) == ("pass", ["Failed as expected: test_a.py::test_one: known"])


def test_a_result_is_stored_although_conftest_deselects_a_test(own):
    conftest = "def pytest_collection_modifyitems(config, items): config.hook.pytest_deselected(items=[items.pop()])"
    assert own.result(f"{PASSING}def test_last(): 1 / 0", conftest)["tests"] == {"passed": 2, "deselected": 1}
    assert own.crosspin("accept", "--json", status=0).json["accepted"] == ["lib10"]


def test_a_result_is_not_stored_if_an_argument_could_have_changed_it(own):
    own.folder.write("suite/test_good.py", PASSING)
    bad = own.folder.write("suite/test_bad.py", "def test_one(): 1 / 0")
    own.matrix('[[probes]]\nid = "a"\ntest = "suite"')
    own.crosspin("run", "lib10", "--", f"--ignore={bad}", status=0)
    assert "no latest result" in own.crosspin("accept", status=2).err


@pytest.mark.parametrize("conftest", ["def pytest_configure(): import absent", "import absent"])
def test_a_failed_import_in_conftest_is_an_error_at_import(own, conftest):
    result = own.result(PASSING, conftest)
    assert (result["status"], result["stage"]) == ("error", "import")
    assert "No module named 'absent'" in result["error"]


def test_a_workaround_that_no_test_can_have_applied_rescues_nothing(own):
    own.folder.append(MATRIX, 'workarounds = ["w"]')
    own.folder.write("test_a.py", "import unittest\nclass T(unittest.TestCase):\n    def test_one(self): self.fail()")
    assert own.crosspin("run", "lib10", "--json", status=1).cells["lib10"]["rescued_by"] == []
    own.folder.write("test_a.py", PASSING)
    assert own.run("--probe=a+w")["a+w"]["status"] == "untestable"


def test_a_file_is_scanned_as_it_was_when_it_was_handed_over(own):
    test = """
        import lib
        def test_one(probe):
            path = probe.folder / "m.safetensors"
            lib.save([float("inf")], path)
            probe.scan(path)
            lib.save([1.0], path)
    """
    assert own.result(test)["status"] == "non-finite"


def test_the_projects_configuration_applies_without_the_options_of_absent_plugins(own):
    settings = '[tool.pytest.ini_options]\nfilterwarnings = ["error"]\naddopts = "--cov mine -k one --cov-branch"'
    own.folder.write("pyproject.toml", settings)
    result = own.result("import warnings\ndef test_one(): warnings.warn('old')\ndef test_two(): pass")
    assert (result["error"], result["tests"]) == ("UserWarning: old", {"failed": 1, "deselected": 1})
    assert result["notes"][0].endswith("--cov --cov-branch")


@pytest.mark.parametrize("test", ["test_a.py", "test_a.py::test_absent"])
def test_a_probe_without_a_test_is_bad_input(own, test):
    own.folder.write("test_a.py", "def helper(): pass")
    own.matrix(f'[[probes]]\nid = "a"\ntest = "{test}"')
    assert "has no tests" in own.crosspin("run", "lib10", status=2).err


@pytest.mark.parametrize("options", [(), ("--no-reuse",)])
@pytest.mark.parametrize("call", ["once(print, content='', packages=['misspelt'])", "record('x', 'fail')"])
def test_a_wrong_call_of_the_fixture_is_bad_input(own, call, options):
    own.folder.write("test_a.py", f"def test_one(probe): probe.{call}")
    assert "the probe a: " in own.crosspin("run", "lib10", *options, status=2).err


@pytest.mark.parametrize(
    ("second", "status"),
    [("probe.record('close', 'inaccurate')", "inaccurate"), ("probe.scan(infinite(probe))", "non-finite")],
)
def test_each_of_two_steps_is_reused_on_its_own(own, second, status):
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"', 'toolchain = ["tool"]')
    test = f"""
        import lib
        def infinite(probe):
            lib.save([float("inf")], probe.folder / "m.safetensors")
            return probe.folder / "m.safetensors"
        def test_one(probe):
            probe.once(lambda: None, content="same", packages=["tool"])
        def test_two(probe):
            is_new = lib.__version__ == "1.1.0"
            probe.once(lambda: {second} if is_new else None, content=str(is_new), packages=["tool"])
    """
    own.folder.write("test_a.py", test)
    assert own.both_cells() == own.both_cells() == ["pass", status]
