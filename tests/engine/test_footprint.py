"""A probe's result is reused only in a cell that agrees on all that the probe used."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.wheels import wheel_of_files

CHILD = "subprocess.run([sys.executable, '-c', {!r}], check=True)"
SITE = "pathlib.Path(sysconfig.get_path('purelib'))"
HEAD = "import importlib.util, os, pathlib, subprocess, sys, sysconfig\nfrom importlib import metadata\n"
# Each holds with lib 1.0, and not with lib 1.1, which also brings the package `tool`.
USES = {
    "imports": "import lib; assert lib.__version__ == '1.0.0'",
    "reads its version": "assert metadata.version('lib') == '1.0.0'",
    "reads each version": "assert '1.1.0' not in [each.version for each in metadata.distributions()]",
    "looks for a module": "assert not importlib.util.find_spec('tool')",
    "looks for a package": "assert not list(metadata.distributions(name='tool'))",
    "maps modules to packages": "assert 'tool' not in metadata.packages_distributions()",
    "reads a file": f"assert '1.0.0' in ({SITE} / 'lib/__init__.py').read_text()",
    "looks for a file": f"assert not ({SITE} / 'tool').exists()",
    "lists the folder": f"assert 'lib-1.0.0.dist-info' in os.listdir({SITE})",
    "imports in a child": CHILD.format("import lib; assert lib.__version__ == '1.0.0'"),
    "reads its version in a child": CHILD.format("import importlib.metadata as m; assert m.version('lib') < '1.1'"),
    "uses another program": f"subprocess.run(['grep', '-q', '1.0.0', {SITE} / 'lib/__init__.py'], check=True)",
}
IDLE = ["import json", "assert not importlib.util.find_spec('absent')", CHILD.format("import json")]


def run(own, bodies, *options):
    """Give the results of one probe for each body, in the second cell."""
    warm = 'warm = [["json"]]'
    own.matrix("".join(f'[[probes]]\nid = "p{n}"\ntest = "test_{n}.py"\n' for n in range(len(bodies))), top=warm)
    for number, body in enumerate(bodies):
        own.folder.write(f"test_{number}.py", f"{HEAD}def test():\n    {body}\n")
    first, second = own.crosspin("run", "-j1", "--json", *options).cells.values()
    assert first["status"] == "pass"
    return second["results"]


def test_a_probe_that_has_no_use_for_the_axis_runs_once_and_names_that_cell(own):
    found = [(result["status"], result["reused_from"], result["reused_whole"]) for result in run(own, IDLE)]
    assert found == [("pass", "lib10", True)] * len(IDLE)
    assert not any(result["reused_whole"] for result in run(own, IDLE[:1], "--no-reuse"))


@pytest.mark.parametrize("brings_tool", [False, True])
def test_reuse_is_refused_for_each_way_to_use_a_package(own, index, brings_tool):
    """pytest itself lists the packages, so the ways that need no new one are tried without it."""
    index.add("lib", "1.1.0", requires=["tool"] if brings_tool else [])
    ways = [way for way, body in USES.items() if ("'tool'" in body) == brings_tool]
    statuses = [result["status"] for result in run(own, [USES[way] for way in ways])]
    assert dict(zip(ways, statuses, strict=True)) == dict.fromkeys(ways, "error")


def test_a_dependency_counts_though_nothing_imports_it(own, index):
    index.add("tool", "1.1.0", requires=["lib"])
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"\nneeds = ["tool"]')
    own.folder.write("test_a.py", "def test(): import tool")
    assert not own.crosspin("run", "-j1", "--json").cells["lib11"]["results"][0]["reused_whole"]


def test_a_shared_library_counts_though_only_an_extra_asks_for_it(own, index):
    index.add("tool", "1.1.0", requires=["lib; extra == 'fast'"])
    for version in ("1.0.0", "1.1.0"):
        index.add_wheel(wheel_of_files("lib", version, {"lib/libfast.so.1": version.encode()}))
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"\nneeds = ["tool"]')
    own.folder.write("test_a.py", "def test(): import tool")
    assert not own.crosspin("run", "-j1", "--json").cells["lib11"]["results"][0]["reused_whole"]


def test_a_command_always_runs(own):
    own.matrix('[[probes]]\nid = "a"\ncommand = ["python", "-c", "pass"]')
    assert not own.crosspin("run", "-j1", "--json").cells["lib11"]["results"][0]["reused_whole"]


@settings(max_examples=2, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(st.sampled_from([*USES.values(), *IDLE * 4]), min_size=1, max_size=3), min_size=2, max_size=2))
def test_runs_with_reuse_agree_with_runs_without(own, probes):
    bodies = ["; ".join(lines) for lines in probes]
    with_reuse, without = ([result["status"] for result in run(own, bodies, *way)] for way in ([], ["--no-reuse"]))
    assert with_reuse == without
