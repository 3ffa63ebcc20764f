import pytest

MATRIX, PROBES = "matrix/sample.toml", "probes/test_sample.py"


def by_probe(cell):
    return {result["probe"]: result for result in cell["results"]}


def test_the_whole_matrix_is_run_searched_accepted_and_reported(project, crosspin):
    crosspin("lock", status=0)
    run = crosspin("run", "--json", status=1)
    grid = {name: status for name, status in run.statuses.items() if "hub" not in name}
    assert grid == {
        "enc10-pipe10": "pass",
        "enc10-pipe20": "conflict",
        "enc11-pipe10": "error",
        "enc11-pipe20": "pass",
        "enc12-pipe10": "error",
        "enc12-pipe20": "non-finite",
    }
    assert run.cells["enc10-pipe20"]["forced_runs"] == []
    assert "cannot import name 'cached_download'" in run.cells["enc11-pipe10"]["reason"]
    assert (run.statuses["enc11-pipe10-hub02"], run.statuses["enc11-pipe10-hub03"]) == ("pass", "error")
    assert "enc12-pipe10-hub01" not in run.statuses  # the first cell's boundary spares the others their search
    assert run.cells["enc10-pipe10"]["bounds"] == {"encoder": ["tokens<0.2,>=0.1"]}
    masked = run.cells["enc12-pipe20"]
    assert masked["rescued_by"] == ["clamp"]
    assert [(each["tensor"], each["neginf"]) for each in by_probe(masked)["convert"]["findings"]] == [("mask", 2)]

    assert "`crosspin accept` adds them" in crosspin("report", status=0).err
    crosspin("accept", status=0)
    assert "0 differences" in crosspin("diff", status=0).out
    assert "known" in crosspin("run", "enc12-pipe20", status=0).out
    crosspin("run", "enc12-pipe20", "--strict", status=1)
    assert "crosspin accept" not in crosspin("report", status=0).err
    page = (project.root / "docs/compatibility.md").read_text()
    assert "works with hub \\<=0.2.0" in page
    assert "tox -e enc12-pipe20" in page
    assert str(project.root) not in "".join(each.decode() for each in project.snapshot("reports").values())


def test_a_named_conflict_runs_each_side_and_stays_a_conflict(project, crosspin):
    cell = crosspin("run", "enc10-pipe20", "--json", status=1).cells["enc10-pipe20"]
    assert cell["status"] == "conflict"
    assert [(run["versions"]["hub"], run["status"]) for run in cell["forced_runs"]] == [
        ("0.1.1", "pass"),
        ("0.2.0", "pass"),
    ]


@pytest.mark.parametrize(
    ("name", "hint"),
    [("enc11-pip20", "enc11-pipe20"), ("enc19-pipe20", "enc12-pipe20"), ("enc1.1.7-pipe20", "encoder==1.1.0")],
)
def test_a_wrong_name_offers_the_nearest(project, crosspin, name, hint):
    assert hint in crosspin("run", name, status=2).err


def test_pins_make_a_cell_that_holds_only_them(project, crosspin):
    pins = ["--pin=encoder==1.1.0", "--pin=pipeline==1.0.0", "--pin=hub<0.3", "--probe=assemble"]
    (cell,) = crosspin("run", *pins, "--json", status=0).json["cells"]
    assert (cell["versions"]["hub"], list(by_probe(cell))) == ("0.2.0", ["assemble"])
    assert not (project.root / "reports").exists()


def test_the_release_clock_tells_rot_from_never_worked(project, crosspin, index):
    index.add("converter", "2.0.0", uploaded="2024-12-01", requires=["helper>=2"])
    index.add("helper", "2.0.0", uploaded="2024-11-20")
    project.edit(MATRIX, "converter==1.0.0", "converter==2.0.0")
    run = crosspin("run", "enc11-pipe10", "--cutoff=release", "--probe=assemble", "--json", status=0)
    cell = run.cells["enc11-pipe10"]
    assert cell["cutoff"] == "2024-04-01T23:59:59Z"
    assert [cell["versions"][each] for each in ("hub", "converter", "helper")] == ["0.2.0", "2.0.0", "2.0.0"]


def test_a_wheel_for_another_platform_is_untestable(project, crosspin, index):
    index.add("encoder", "1.3.0", uploaded="2024-07-01", tag="cp27-cp27m-win32")
    assert crosspin("run", "enc13-pipe20", "--json", status=1).statuses == {"enc13-pipe20": "untestable"}


def test_a_missing_interpreter_is_unknown(project, crosspin):
    project.edit(MATRIX, 'python = "3.', 'python = "3.99" # ')
    assert crosspin("run", "enc11-pipe20", "--json", status=3).statuses == {"enc11-pipe20": "unknown"}


def test_selecting_no_test_does_not_pass(project, crosspin):
    assert "nothing was tested" in crosspin("run", "enc11-pipe20", "--", "-k", "absent", status=2).err


def test_a_probe_sees_no_token_and_no_network(project, crosspin, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    project.append(
        PROBES,
        """
        def test_assemble():
            import os, pytest, sys
            assert "secret" not in str(os.environ)
            with pytest.raises(PermissionError):
                sys.audit("socket.getaddrinfo", "name.invalid", 80, 0, 0, 0)
        """,
    )
    crosspin("run", "enc11-pipe20", status=0)


def test_a_command_is_a_probe_and_its_files_are_scanned(project, crosspin):
    script = "import converter, encoder, pathlib; converter.save(encoder.MASK, pathlib.Path('m.safetensors'))"
    project.write("convert.py", script)
    project.append(MATRIX, '[[probes]]\nid = "cli"\ncommand = "python {root}/convert.py"\noutputs = "*.safetensors"')
    run = crosspin("run", "enc11-pipe20", "enc12-pipe20", "--probe=cli", "--json", status=1)
    assert run.statuses == {"enc11-pipe20": "pass", "enc12-pipe20": "non-finite"}


def test_a_cell_that_allows_no_older_hub_does_not_end_the_search_for_the_others(project, crosspin, index):
    for version, hub in {"0.8.0": "hub>=0.3", "0.9.0": "hub"}.items():
        index.add("encoder", version, uploaded="2024-01-01", requires=[hub], source="MASK = [0.0]")
    project.edit(MATRIX, 'short = "enc"\nrange = ">=1"', 'short = "enc"\nrange = "<1"')
    statuses = crosspin("run", "--json", status=1).statuses
    assert statuses["enc09-pipe10-hub02"] == "pass"
    assert not [name for name in statuses if name.startswith("enc08-pipe10-")]
