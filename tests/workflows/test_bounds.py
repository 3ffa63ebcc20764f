import subprocess

import pytest
from support.user_environment import publish_series

from crosspin.workflows.bounds.diff import declaration_diff
from crosspin.workflows.bounds.report import Bound, BoundsReport, joined

PYPROJECT = """\
[project]
name = "mine"
version = "1"
dependencies = [
  "Alpha >= 1.0",  # mine
  "beta>=2.0,<3",
]

[dependency-groups]
test = ["checker"]
"""


@pytest.fixture
def library(folder, index):
    """Its tests need alpha 1.3 to 1.6."""
    publish_series(index, "alpha", {f"1.{minor}.0": "def new(): ..." if 3 <= minor <= 6 else "" for minor in range(9)})
    publish_series(index, "beta", {"1.0.0": "", "2.0.0": "", "2.1.0": "", "3.0.0": ""})
    index.add("checker", "1.0.0")
    folder.write("pyproject.toml", PYPROJECT)
    folder.write("src/mine.py", "import beta\nfrom alpha import new")
    folder.write("tests/test_mine.py", "import checker, mine\ndef test_it(): mine.new()")
    return folder


def ends(report):
    return {each["package"]: (each["lowest"], each["highest"], each["holds"]) for each in report["bounds"]}


def test_a_false_range_is_found_at_both_ends_and_the_diff_mends_it(library, crosspin):
    before = library.snapshot(".")
    report = crosspin("bounds", "--json", status=1).json
    assert library.snapshot(".") == before
    assert ends(report) == {"alpha": ("1.3.0", "1.6.0", False), "beta": ("2.0.0", "2.1.0", True)}
    assert "The cap on beta can be raised: 3.0.0 passes." in report["notes"]
    subprocess.run(["git", "apply"], input=report["diff"], text=True, check=True)
    assert (library.root / "pyproject.toml").read_text() == PYPROJECT.replace(">= 1.0", ">=1.3.0,<1.7.0")
    assert "1 of 1 range true" in crosspin("bounds", "--package", "ALPHA", status=0).out


def test_an_old_release_is_not_blamed_for_a_later_dependency(folder, index, crosspin):
    index.add("arrays", "1.0.0", uploaded="2020-01-01", source="real = float")
    index.add("arrays", "2.0.0", uploaded="2024-06-01")
    index.add("frames", "1.0.0", uploaded="2020-02-01", requires=["arrays"], source="from arrays import real")
    index.add("frames", "2.0.0", uploaded="2024-07-01", requires=["arrays"])
    folder.write("requirements.txt", "frames>=1\n")
    report = crosspin("bounds", "--json", "--", "python", "-c", "import frames", status=0).json
    assert ends(report) == {"frames": ("1.0.0", "2.0.0", True)}
    assert report["notes"][0].startswith("frames 1.0.0 works only with arrays<2.0.0. Installed today, it fails")


def test_a_range_is_true_only_if_it_is_on_each_python(tmp_path):
    def report(lowest, fails_below):
        ends = {"lowest": lowest, "highest": "9", "fails_below": fails_below, "suggested": fails_below and ">=3"}
        return BoundsReport(runs=2, bounds=[Bound(package="a", declared=">=1", holds=not fails_below, **ends)])

    both = joined(tmp_path, {"3.9": report("1", None), "3.13": report("3", "2")})
    assert (both.bounds[0].suggested, both.notes) == (">=3", ["On Python 3.13: a fails at 2."])


def test_one_false_floor_is_not_blamed_on_another_package(library, index, crosspin):
    index.add("beta", "2.0.0", uploaded="2024-01-02", requires=["alpha"])
    library.edit("pyproject.toml", ">= 1.0", ">=1.0,<1.7")
    assert ends(crosspin("bounds", "--package", "beta", "--json", status=0).json) == {"beta": ("2.0.0", "2.1.0", True)}


def test_a_release_on_which_every_test_is_skipped_does_not_pass(library, crosspin):
    library.edit("pyproject.toml", ">= 1.0", ">=1.2,<1.4")
    library.write("tests/test_mine.py", "import pytest\ndef test_it(): pytest.importorskip('alpha', '1.3')")
    assert ends(crosspin("bounds", "--package", "alpha", "--json", status=1).json)["alpha"][0] == "1.3.0"


def test_a_release_on_which_one_test_is_skipped_does_not_pass(library, crosspin):
    library.edit("pyproject.toml", ">= 1.0", ">=1.2,<1.4")
    tests = "import pytest\ndef test_it(): pytest.importorskip('alpha', '1.3')\ndef test_other(): pass"
    library.write("tests/test_mine.py", tests)
    assert ends(crosspin("bounds", "--package", "alpha", "--json", status=1).json)["alpha"][0] == "1.3.0"


def test_a_suite_that_never_passes_proves_nothing(library, crosspin):
    library.write("tests/test_mine.py", "def test_it(): misspelt")
    report = crosspin("bounds", "--json", status=1).json
    assert set(ends(report).values()) == {(None, None, False)}
    assert report["diff"] == ""


def test_an_outage_gives_no_bound(library, index, crosspin):
    library.edit("pyproject.toml", ">= 1.0", ">=1.3,<1.7")
    index.fail(503, only="alpha-1.3.0")
    assert crosspin("bounds", "--json", status=3).json.keys() == {"schema", "error", "exit_status"}
    assert "not one of" in crosspin("bounds", "--package", "gamma", status=2).err


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("requirements.txt", "\ufeffMy_Lib[x]>=1 # why\r\nother\r\n", "\ufeffMy_Lib[x]>=2 # why\r\nother\r\n"),
        ("setup.cfg", "[options]\ninstall_requires =\n  my-lib >= 1", "[options]\ninstall_requires =\n  my-lib >=2"),
        (
            "setup.py",
            "setup(install_requires=['my.lib>=1; os_name==\"posix\"'])\n",
            "setup(install_requires=['my.lib>=2; os_name==\"posix\"'])\n",
        ),
        (
            "pyproject.toml",
            '[build-system]\nrequires = ["my-lib>=1"]\n[project]\ndependencies = ["my-lib (>=1)"]\nx = ["my-lib>=1"]\n',
            '[build-system]\nrequires = ["my-lib>=1"]\n[project]\ndependencies = ["my-lib (>=2)"]\nx = ["my-lib>=1"]\n',
        ),
    ],
)
def test_the_diff_changes_only_the_range(folder, name, before, after):
    (folder.root / name).write_bytes(before.encode())
    diff = declaration_diff(folder.root, {"my-lib": (">=1", ">=2")})
    subprocess.run(["git", "apply"], input=diff.encode(), check=True)
    assert (folder.root / name).read_bytes() == after.encode()


def test_included_files_and_poetrys_groups_are_read(library, crosspin):
    library.write("pyproject.toml", '[tool.poetry.group.dev.dependencies]\nchecker = "^1"')
    library.write("requirements.txt", "-r lists/base.txt\nbeta>=2,<3")
    library.write("lists/base.txt", "-r ../requirements.txt\nalpha>=1.2,<1.4")
    report = crosspin("bounds", "--json", status=1).json
    assert ends(report)["alpha"] == ("1.3.0", "1.3.0", False)
    assert report["notes"][1:] == ["The cap on alpha can be raised: 1.6.0 passes, and 1.7.0 fails."]


def test_a_package_that_is_needed_and_not_declared_is_named(library, index, crosspin):
    index.add("tabulate", "1.0.0")
    library.write("conftest.py", "import tabulate")
    assert "needs tabulate, which the project does not declare" in crosspin("bounds", "--package", "beta").out


def test_a_floor_without_a_wheel_for_this_python_is_named(library, index, crosspin):
    index.add("gamma", "1.0.0", requires_python="<3")
    index.add("gamma", "2.0.0")
    library.write("pyproject.toml", '[project]\nname = "mine"\nversion = "1"\ndependencies = ["gamma>=1"]')
    assert "gamma before 2.0.0 has no wheel" in crosspin("bounds", "--", "python", "-c", "import gamma").out


def test_a_missing_plugin_stops_the_search_at_once(library, crosspin):
    library.write("pytest.ini", "[pytest]\naddopts = --cov=mine")
    report = crosspin("bounds", "--json", status=1).json
    assert (report["runs"], "--cov=mine" in report["notes"][0]) == (1, True)


def test_an_indirect_dependency_that_breaks_a_new_install_fails_the_check(folder, index, crosspin):
    publish_series(index, "inner", {"1.0.0": "def old(): ...", "2.0.0": ""})
    index.add("outer", "1.0.0", requires=["inner"], source="from inner import old")
    folder.write("requirements.txt", "outer>=1")
    assert crosspin("bounds", "--json", "--", "python", "-c", "import outer", status=1).json["undeclared"] == ["inner"]
