import csv
import sysconfig

import pytest
from support.user_environment import publish_series

from crosspin.utils.platforms import current_platform

MATRIX = f"""\
format = 1
cutoff = 2025-06-01
python = "{sysconfig.get_python_version()}"
Sweep = "Boundaries"
axes = [{{package = "alpha", range = ">=1"}}]
probes = [{{id = "import", test = "test_it.py"}}]
"""


@pytest.fixture
def swept(folder, index, crosspin):
    publish_series(index, "alpha", {f"1.{minor}.0": "" if minor == 8 else "raise OSError('old')" for minor in range(9)})
    folder.write("matrix/main.toml", MATRIX)
    folder.write("test_it.py", "def test_it(): import alpha")
    crosspin("lock", status=0)
    run = crosspin("run", "--json", status=1)
    assert list(run.statuses.values()) == ["error"] * 8 + ["pass"]
    crosspin("accept", status=0)
    return [name for name, cell in run.cells.items() if cell["basis"] == "inferred"]


def inferred_in_list(crosspin):
    return [name for name, cell in crosspin("list", "--json").cells.items() if cell["basis"] == "inferred"]


def test_inferred_cells_are_labelled_and_never_stored(swept, folder, crosspin):
    assert swept == ["alpha11", "alpha12", "alpha13", "alpha15"] == inferred_in_list(crosspin)
    assert "alpha12" not in next(folder.root.glob("reports/accepted/*/main.jsonl")).read_text()
    assert "error (inferred from alpha1" in crosspin("list").out
    folder.write("freeze.txt", "alpha==1.2.0")
    assert crosspin("check", "freeze.txt", "--json").json["basis"] == "inferred"
    crosspin("report", status=0)
    assert r"5 of 9 cells measured on linux-x86\_64; 4 inferred." in (folder.root / "docs/compatibility.md").read_text()
    crosspin("report", "--out", "site", status=0)
    rows = csv.DictReader(next(folder.root.glob("site/**/*.csv")).read_text().splitlines())
    assert sorted(row["cell"] for row in rows if row["basis"] == "inferred") == swept
    assert "inferred from" in next(folder.root.glob("site/cells/*/alpha12.html")).read_text()
    assert "Inferred by the sweep, and not run: 4 cells" in crosspin("run", status=0).out
    folder.append("test_it.py", "# changed")
    assert inferred_in_list(crosspin) == []


def test_spare_time_measures_them(swept, crosspin):
    crosspin("nightly", "--cutoff", "2025-06-01", "--audit", "0", "--accept")
    assert inferred_in_list(crosspin) == []
    assert {cell["basis"] for cell in crosspin("run", "--json", status=0).cells.values()} == {"measured"}


PAIR = """
format = 1
cutoff = 2025-01-01
sweep = "ranges"
axes = [{ package = "lib", range = ">=1" }, { package = "dep", range = ">=1" }]
probes = [{ id = "imports", command = "python -c 'import lib'" }]
"""


def test_a_search_for_ranges_finds_the_patch_and_locks_only_what_it_runs(folder, index, crosspin):
    for version in ("1.0.0", "1.1.0", "1.1.1", "1.1.2", "1.2.0", "1.3.0", "1.4.0"):
        index.add("dep", version, source="OLD = 1" if version < "1.1.2" else "")
    index.add("lib", "1.0.0", requires=["dep>=1.1"], source="from dep import OLD")
    index.add("lib", "2.0.0", requires=["dep>=1.3"])
    folder.write("matrix/pair.toml", PAIR)
    crosspin("lock", status=0)
    statuses = crosspin("run", "--json", status=1).statuses
    assert (statuses["lib1.0.0-dep1.1.1"], statuses["lib1.0.0-dep1.1.2"]) == ("pass", "error")
    assert "conflict" not in statuses.values()
    assert (folder.root / f"matrix/locks/pair.{current_platform()}.jsonl").read_text().count('"cell"') == len(statuses)
    crosspin("accept", status=0)
    crosspin("report", status=0)
    assert "|1.0.0|`>=1.1`|`<1.1.2`|" in (folder.root / "docs/ranges.md").read_text()


def test_a_search_for_ranges_needs_two_axes(folder, crosspin):
    folder.write("matrix/pair.toml", PAIR.replace(', { package = "dep", range = ">=1" }', ""))
    assert "needs two axes" in crosspin("list", status=2).err
