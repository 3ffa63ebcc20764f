import subprocess
from xml.etree import ElementTree

import pytest
from support.sample import ProjectFolder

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
    assert "It fails with `hub 0.3.0`, and not with `hub 0.2.0`. To avoid that, require `hub<0.3.0`." in summary
    (culprit,) = first["culprits"]
    assert (culprit["package"], culprit["after"], len(culprit["cells"])) == ("hub", "0.3.0", 2)
    command = "crosspin run enc1.1.0-pipe1.0.0 --cutoff 2024-10-15T23:59:59Z"
    assert command in summary
    assert "cached_download" in crosspin(*command.split()[1:], status=1).out
    assert ElementTree.parse(project.root / NIGHT / "junit.xml").find("testsuite").get("failures") == "2"
    assert "# as it was" in (project.root / MATRIX).read_text()
    assert project.snapshot("reports/accepted") == accepted

    again = night("2024-10-15", "--audit=2", status=1)
    assert (again["ran"], len(again["audit"]["checked"])) == ([], 2)
    assert night("2024-10-16", status=1)["resolved"] == 0


def test_a_new_release_that_fails_is_red_until_a_person_accepts_it(project, crosspin, night, index):
    index.add("pipeline", "2.1.0", uploaded="2024-09-10", requires=["hub>=0.2"])
    index.add("pipeline", "2.2.0", uploaded="2024-09-11", requires=["hub>=0.2"], source="import gone")
    index.add("pipeline", "2.2.1", uploaded="2024-09-12", requires=["hub>=0.2"], source="import gone")
    for day in ("2024-09-20", "2024-09-21"):
        (culprit,) = night(day, "--accept", status=1)["culprits"]
        assert [culprit[key] for key in ("package", "before", "after")] == ["pipeline", "2.1.0", "2.2.0"]
    index.add("encoder", "1.1.1", uploaded="2024-09-22", requires=["hub"], source="MASK = [0.0]")
    changes = [news["change"] for news in night("2024-09-22", "--accept", status=1)["changes"]]
    assert "enc11-pipe22" in [change["name"] for change in changes if change["kind"] == "broke"]
    assert "pipeline 2.2.0 (avoided by pipeline" in (project.root / "docs/compatibility.md").read_text().replace(
        "\\", ""
    )
    crosspin("accept", status=0)
    assert night("2024-09-22", status=0)["changes"] == []


def test_a_new_release_that_a_bound_excludes_is_only_news(project, night, index):
    project.edit(MATRIX, 'toolchain = ["converter==1.0.0"]', 'toolchain = ["converter==1.0.0", "hub<9"]')
    index.add("pipeline", "2.0.1", uploaded="2024-09-10", requires=["converter>1"])
    index.add("pipeline", "3.0.0", uploaded="2024-09-10", requires=["converter>1"])
    index.add("converter", "2.0.0", uploaded="2024-09-10")
    assert {news["change"]["kind"] for news in night("2024-09-20", "--accept", status=0)["changes"]} == {
        "changed",
        "new",
    }
    for version in ("2.0.2", "3.0.1"):
        index.add("pipeline", version, uploaded="2024-09-25", source="import gone")
    kinds = {news["change"]["name"]: news["change"]["kind"] for news in night("2024-09-26", status=1)["changes"]}
    assert kinds.pop("enc10-pipe20") == "changed"  # it has never resolved before
    assert kinds == dict.fromkeys(["enc11-pipe20", "enc11-pipe30", "enc12-pipe20", "enc12-pipe30"], "broke")


def test_a_large_table_runs_a_covering_set_and_widens_it_where_an_outcome_changes(own, index, monkeypatch):
    monkeypatch.setattr(nightly, "write_site", lambda tables, root, out: None)
    monkeypatch.setattr("crosspin.workflows.nightly.sampling.MOST_RUN_WHOLE", 3)
    for minor in (2, 3):
        index.add("lib", f"1.{minor}.0")
    for minor in (1, 2):
        index.add("tool", f"1.{minor}.0", requires=["rest"])
    index.add("rest", "1.0.0", source="old = 1")
    index.add("rest", "1.1.0", uploaded="2025-01-02", source="old = 1")
    index.add("rest", "2.0.0", uploaded="2025-01-03")
    script = "import importlib.metadata as m; m.version('tool') < '1.2' or __import__('rest').old"
    own.matrix(
        f'[[axes]]\npackage = "tool"\nrange = ">=1.1"\n[[probes]]\nid = "a"\ncommand = ["python", "-c", "{script}"]'
    )

    def night(day, status=0):
        return own.crosspin("nightly", f"--cutoff=2025-{day}", "--audit=0", "--accept", "--json", status=status).json

    assert len(night("01-01")["ran"]) == 8
    second = night("01-02")
    assert (len(second["ran"]), second["resolved"], second["waiting"]) == (4, 4, 4)
    cells = own.crosspin("list", "--json").cells.values()
    assert sorted(cell["cutoff"][5:10] for cell in cells if not cell["stale"]) == ["01-01"] * 4 + ["01-02"] * 4
    assert own.crosspin("lock", status=0).out.endswith("0 resolved now.\n")
    (culprit,) = night("01-03", status=1)["culprits"]
    assert (culprit["after"], sorted(culprit["cells"])) == ("2.0.0", [f"lib1{minor}-tool12" for minor in range(4)])
    assert night("02-03", status=1)["waiting"] == 0


def test_the_cells_that_a_night_searched_keep_their_locks(project, night):
    searched = [name for name in night("2024-12-01", "--accept", status=1)["ran"] if name.endswith("-hub02")]
    matrices = open_workspace(project.root).matrices
    assert searched
    assert all(matrices.stored_lock(matrices.cell(name)) for name in searched)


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


def test_a_new_cell_that_fails_only_once_is_flaky(night, index, tmp_path):
    (tmp_path / "real").mkdir()
    seen = str(tmp_path / "real/seen")
    once = f"import os\nif not os.path.exists({seen!r}): os.mkdir({seen!r}); 1 / 0"
    index.add("pipeline", "2.1.0", uploaded="2024-09-10", requires=["hub>=0.2"], source=once)
    index.add("encoder", "1.2.1", uploaded="2024-09-10", requires=["hub"], source="MASK = [0.0]")
    found = night("2024-09-20", "-j1", f"--allow-write={tmp_path / 'real'}", status=0)
    assert found["flaky"] == ["enc12-pipe21"]


def test_a_release_that_comes_out_before_its_dependency_is_only_news(night, index):
    index.add("pipeline", "3.0.0", uploaded="2024-09-10", requires=["hub>=7"])
    changes = [news["change"] for news in night("2024-09-20", status=0)["changes"]]
    assert {(change["kind"], change["after"]) for change in changes} == {("new", "untestable")}


def test_a_rotating_table_runs_only_the_cells_that_have_waited_longest(project, night, index):
    project.edit(MATRIX, "format = 1\n", "format = 1\nrotate = true\n")
    index.add("hub", "0.2.1", uploaded="2024-09-02", source="def cached_download(): pass")
    ran = [night(day, "--accept", "--max-age=4", status=0)["ran"] for day in ("2024-09-02", "2024-09-03", "2024-09-05")]
    assert [len(names) for names in ran] == [1, 1, 2]
    assert len({name for names in ran for name in names}) == 4


def test_prereleases_warn_and_stay_out_of_the_table(project, night, index):
    index.add("pipeline", "3.0.0rc1", uploaded="2024-09-10", source="import gone")
    index.add("hub", "0.3.0rc1", uploaded="2024-09-10")
    early = {cell["name"]: cell["status"] for cell in night("2024-09-20", "--pre", "--accept", status=0)["prereleases"]}
    assert early == {"enc12-pipe3.0.0rc1": "error", "enc12-pipe20 with hub 0.3.0rc1": "non-finite"}
    assert b"3.0.0rc1" not in b"".join(project.snapshot("reports/accepted").values())


def test_a_git_branch_is_locked_to_its_commit_and_only_warns(project, night, tmp_path):
    source = ProjectFolder(tmp_path / "upstream")
    source.write("src/pipeline/__init__.py", "import gone")
    build = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"'
    source.write("pyproject.toml", f'[project]\nname = "pipeline"\nversion = "3.dev0"\n{build}')
    commands = "git init -qb main; git add .; git -c user.name=a -c user.email=a@example.com commit -qm one"
    commit = subprocess.check_output(f"{commands}; git rev-parse HEAD", shell=True, cwd=source.root, text=True).strip()
    project.append(MATRIX, f'[[branches]]\npackage = "pipeline"\ngit = "{source.root.as_uri()}"')
    (early,) = night("2024-09-20", status=0)["prereleases"]
    assert (early["name"], early["status"]) == (f"enc12-pipe20 with pipeline main ({commit[:12]})", "error")
    assert commit.encode() in b"".join(project.snapshot("matrix/locks").values())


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
