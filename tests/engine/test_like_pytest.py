"""Small suites, judged by plain pytest on the same files."""

import shutil
import subprocess
import sys
from xml.etree import ElementTree

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

BODIES = st.sampled_from(
    [
        *["pass"] * 5,
        "assert False",
        "pytest.skip('no')",
        "pytest.xfail('no')",
        "pytest.exit('bye')",
        "pytest.exit('bye', 0)",
        "raise SystemExit(0)",
    ]
)
MARKS = st.sampled_from(
    ["unmarked", "unmarked", "xfail", "xfail(strict=True)", "xfail(raises=KeyError)", "skip", "unwanted"]
)
SHAPES = {
    "function": "@pytest.mark.{mark}\ndef test_{n}():\n    {body}",
    "parametrized": "@pytest.mark.{mark}\n@pytest.mark.parametrize('x', [0, 1])\ndef test_{n}(x):\n    if x: {body}",
    "subtest": "@pytest.mark.{mark}\ndef test_{n}(subtests):\n    with subtests.test():\n        {body}",
    "setup": "@pytest.fixture\ndef f{n}():\n    {body}\n@pytest.mark.{mark}\ndef test_{n}(f{n}): pass",
    "teardown": "@pytest.fixture\ndef f{n}():\n    yield\n    {body}\n@pytest.mark.{mark}\ndef test_{n}(f{n}): pass",
    "unittest": "class T{n}(unittest.TestCase):\n    @pytest.mark.{mark}\n    def test(self):\n        {body}",
    "unittest subtest": "class T{n}(unittest.TestCase):\n    def test(self):\n        with self.subTest(): {body}",
    "expected": "class T{n}(unittest.TestCase):\n    @unittest.expectedFailure\n    def test(self):\n        {body}",
}
SUITES = st.lists(st.tuples(st.sampled_from(sorted(SHAPES)), MARKS, BODIES), min_size=1, max_size=3)


def plain_pytest(root):
    """The status that pytest's exit status and its own report amount to."""
    command = [sys.executable, "-m", "pytest", "test_a.py", "-v", "--junitxml=plain.xml", "-p", "no:cacheprovider"]
    done = subprocess.run(
        command, cwd=root, capture_output=True, text=True, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    )
    if done.returncode not in (0, 5) or "Exit: bye" in done.stdout:
        return "error"
    cases = ElementTree.parse(root / "plain.xml").findall(".//testcase")
    ran = any(f"::{case.get('name')} {word}" in done.stdout for case in cases for word in ("PASSED", "XFAIL", "XPASS"))
    return "pass" if ran else "untestable"


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(SUITES)
@example([("subtest", "unmarked", "assert False")])
@example([("unittest subtest", "unmarked", "assert False")])
@example([("expected", "unmarked", "pass")])
def test_the_status_is_plain_pytests(own, suite):
    tests = [SHAPES[shape].format(n=n, mark=mark, body=body) for n, (shape, mark, body) in enumerate(suite)]
    own.folder.write("pytest.ini", "[pytest]\naddopts = -m 'not unwanted'\nmarkers = unmarked\n  unwanted")
    result = own.result("\n".join(["import pytest, unittest", *tests]))
    shutil.rmtree(own.folder.root / "__pycache__", ignore_errors=True)
    assert result["status"] == plain_pytest(own.folder.root)
