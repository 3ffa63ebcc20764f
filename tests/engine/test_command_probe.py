"""A matrix's `command`."""

import pytest
from support.user_environment import make_environment
from uv import find_uv_bin

SAVE = "import lib, pathlib\npathlib.Path('config.json').write_text('{}')\n"


def use(own, script, command="python {root}/convert.py", outputs=""):
    own.folder.write("convert.py", script)
    own.matrix(f'[[probes]]\nid = "a"\ncommand = "{command}"\noutputs = "{outputs}"')


@pytest.mark.parametrize("rest", [" && false", "; false", " | false", " > log", " x&&false", r"\nfalse"])
def test_shell_syntax_is_refused(own, rest):
    use(own, "", f"python {{root}}/convert.py{rest}")
    assert "runs without a shell" in own.crosspin("run", "lib10", status=2).err


def test_what_a_pattern_matches_beside_a_model_is_passed_over(own):
    use(own, f"{SAVE}lib.save([1.0], pathlib.Path('m.safetensors'))", outputs="*")
    assert own.run()["a"]["status"] == "pass"
    use(own, SAVE, outputs="*")
    assert own.run()["a"]["status"] == "error"


def test_a_failure_keeps_its_traceback_stage_and_origin(own):
    own.folder.write("helper.py", "from lib import absent")
    use(own, "import helper")
    result = own.run()["a"]
    assert (result["stage"], result["origin"]) == ("import", "helper.py")
    assert "from lib import absent" in result["output"]


def test_the_python_of_the_projects_venv_shows_nothing_about_the_cell(own):
    make_environment(own.folder.root / ".venv")
    own.folder.write("run.sh", 'cd "$(dirname "$0")"; . .venv/bin/activate; python convert.py')
    use(own, "", "sh {root}/run.sh")
    result = own.run()["a"]
    assert (result["status"], "ran the Python of" in result["error"]) == ("untestable", True)
    use(own, "import subprocess, venv\nvenv.create('own')\nsubprocess.run(['own/bin/python', '-c', ''], check=True)")
    assert own.run()["a"]["status"] == "pass"


@pytest.mark.parametrize(
    "runner",
    [
        "pytest",
        "pytest -q",
        "pytest -qq",
        "pytest -qq -s",
        "sh -ec 'pytest $0; echo done'",
        "python -m unittest discover -s",
    ],
)
def test_a_test_runner_that_skips_every_test_is_no_pass(own, runner):
    suite = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.skipTest('no')\n"
    use(own, "", f"{runner} {{root}}/suite")
    own.folder.write("suite/test_it.py", suite)
    assert own.run()["a"]["status"] == "untestable"
    own.folder.write("suite/test_it.py", suite + "    def test_b(self): pass")
    assert own.run()["a"]["status"] == "pass"


def test_a_failed_test_is_no_pass_although_the_command_exits_0(own):
    own.folder.write("suite/test_it.py", "def test_it(): 1 / 0")
    use(own, "", "sh -c 'pytest {root}/suite | cat'")
    result = own.run()["a"]
    assert result["error"] == "ZeroDivisionError: division by zero"
    assert result["failed_tests"][0].endswith("test_it.py::test_it")


SUBTEST = """
    import unittest
    class T(unittest.TestCase):
        def test_a(self):
            with self.subTest(): self.fail()
        def test_b(self): pass
    unittest.main(exit=False)
"""


@pytest.mark.parametrize(
    ("test", "command"),
    [
        (SUBTEST, "python a/test_it.py"),
        ("import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)\ndef test_c(): 1 / 0", "pytest a"),
        ("import os\ndef test_a(): pass\ndef test_b(): os._exit(0)", "pytest a"),
        ("def test_it(): 1 / 0", "for each in a b; do (cd $each; pytest); done"),
    ],
)
def test_a_test_that_failed_or_never_ended_is_not_lost(own, test, command):
    own.folder.write("a/test_it.py", test)
    own.folder.write("b/test_it.py", "def test_it(): pass")
    use(own, "", f"sh -c 'cd {{root}}; {command}'")
    assert own.run()["a"]["status"] == "error"


def test_a_command_that_only_speaks_of_a_kill_passes(own):
    use(own, "print('worker: exit code -9')")
    assert own.run()["a"]["status"] == "pass"


def test_uv_run_uses_the_cell(own):
    own.folder.write("pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["absent"]')
    use(own, "import lib", f"{find_uv_bin()} run --project {{root}} python {{root}}/convert.py")
    assert own.run()["a"]["status"] == "pass"


def test_the_configuration_of_a_commands_pytest_counts(own):
    own.folder.write("pytest.ini", "[pytest]")
    own.folder.write("suite/test_it.py", "def test_it(): pass")
    use(own, "", "pytest {root}/suite")
    assert "pytest.ini" in own.run()["a"]["inputs"]


def test_a_model_that_no_probe_reads_is_refused(own):
    use(own, "")
    assert "would go untested" in own.crosspin("run", "lib10", "--model", "matrix", status=2).err


def test_only_collecting_is_no_pass(own):
    own.folder.write("suite/test_it.py", "def test_it(): pass")
    use(own, "", "pytest --collect-only {root}/suite")
    assert own.run()["a"]["status"] == "untestable"
