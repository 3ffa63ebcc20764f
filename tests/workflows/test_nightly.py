from xml.etree import ElementTree

import pytest

from crosspin.workflows import nightly
from crosspin.workflows.workspace import open_workspace

MATRIX, NIGHT = "matrix/sample.toml", "reports/latest/night"


@pytest.fixture
def night(project, crosspin, monkeypatch):
    """Four cells, accepted before hub 0.3 came out. tests/report covers the site, which is slow to build."""
    monkeypatch.setattr(nightly, "write_site", lambda tables, root, out: None)
    project.edit(MATRIX, 'short = "enc"\nrange = ">=1"', 'short = "enc"\nrange = ">=1.1" # as it was')

    def run(cutoff, *options, status):
        return crosspin("nightly", f"--cutoff={cutoff}", "--audit=0", "--json", *options, status=status).json

    run("2024-09-01", "--accept", status=0)
    return run


def test_a_break_is_blamed_and_the_same_night_again_runs_only_the_audit(project, crosspin, night):
    accepted = project.snapshot("reports/accepted")
    first = night("2024-10-15", status=1)
    kinds = {each["change"]["name"]: each["change"]["kind"] for each in first["changes"]}
    assert [name for name, kind in kinds.items() if kind == "broke"] == ["enc12-pipe10", "enc11-pipe10"]
    summary = (project.root / NIGHT / "summary.md").read_text()
    assert summary.startswith("# Regression: 2 cells broke")
    assert "Likely cause: `hub 0.2.0 -> 0.3.0`" in summary
    command = "crosspin run enc1.1.0-pipe1.0.0 --cutoff 2024-10-15T23:59:59Z"
    assert command in summary
    assert "cached_download" in crosspin(*command.split()[1:], status=1).out
    assert ElementTree.parse(project.root / NIGHT / "junit.xml").find("testsuite").get("failures") == "2"
    assert "# as it was" in (project.root / MATRIX).read_text()
    assert project.snapshot("reports/accepted") == accepted

    again = night("2024-10-15", "--audit=2", status=1)
    assert (again["ran"], len(again["audit"]["checked"])) == ([], 2)
    assert night("2024-10-16", status=1)["resolved"] == 0


def test_a_new_release_runs_only_its_cells_newest_first_within_the_budget(night, index):
    index.add("encoder", "1.3.0", uploaded="2024-09-10", source="MASK = [0.0]")
    spent = night("2024-09-20", "--budget=0", status=0)
    assert (spent["ran"], sorted(spent["postponed"])) == ([], ["enc13-pipe10", "enc13-pipe20"])
    assert night("2024-09-21", "-j1", status=0)["ran"] == ["enc13-pipe20", "enc13-pipe10"]


def test_an_outage_is_no_regression(project, night, index):
    before = project.snapshot("matrix"), project.snapshot("reports/accepted")
    index.fail(503)
    assert night("2024-10-15", "--accept", status=3)["outage"]
    assert (project.root / NIGHT / "summary.md").read_text().startswith("# Outage")
    assert (project.snapshot("matrix"), project.snapshot("reports/accepted")) == before


def test_a_change_that_does_not_repeat_is_flaky(project, crosspin, night, index, tmp_path):
    (tmp_path / "real").mkdir()
    seen = str(tmp_path / "real/seen")
    once = f"import os\nif not os.path.exists({seen!r}): os.mkdir({seen!r}); 1 / 0"
    index.add("pipeline", "2.0.1", uploaded="2024-09-10", requires=["hub>=0.2"], source=once)
    found = night("2024-09-20", "--accept", "-j1", f"--allow-write={tmp_path / 'real'}", status=0)
    assert (found["flaky"], found["changes"]) == (["enc12-pipe20"], [])
    assert crosspin("list", "--json").statuses["enc12-pipe20"] == "non-finite"
    assert night("2024-09-20", status=0)["ran"] == ["enc12-pipe20"]


def test_prereleases_warn_and_stay_out_of_the_table(project, night, index):
    index.add("pipeline", "3.0.0rc1", uploaded="2024-09-10", source="import gone")
    (early,) = night("2024-09-20", "--pre", "--accept", status=0)["prereleases"]
    assert (early["name"], early["status"]) == ("enc12-pipe3.0.0rc1", "error")
    assert b"3.0.0rc1" not in b"".join(project.snapshot("reports/accepted").values())


def test_the_parts_of_a_sharded_night(project, crosspin, night):
    crosspin("nightly", "--only=lock", "--cutoff=2024-10-15", status=0)
    for shard in ("1/2", "2/2"):
        crosspin("nightly", f"--shard={shard}", status=0)
    for path in project.root.glob("reports/latest/linux-*/*.json"):
        path.unlink()
    crosspin("merge", status=0)
    assert "2 cells broke" in crosspin("nightly", "--only=report", "--audit=0", status=1).out


def test_forced_runs_that_are_stale_are_repeated(project, crosspin, monkeypatch):
    monkeypatch.setattr(nightly, "write_site", lambda tables, root, out: None)
    project.edit(MATRIX, 'short = "enc"\nrange = ">=1"', 'short = "enc"\nrange = "<1.1"')
    crosspin("run", "enc10-pipe20", status=1)
    crosspin("accept", status=0)
    project.edit("probes/test_sample.py", "    import pipeline\n", "    import gone\n")
    crosspin("nightly", "--cutoff=2025-01-01", "--audit=0", "--accept", status=0)
    runs = open_workspace(project.root).store.accepted("sample")["enc10-pipe20"].forced_runs
    assert [run.status for run in runs] == ["error", "error"]
