import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.sample import CONVERTER

from crosspin.engine import steps

MATRIX, PROBES = "matrix/sample.toml", "probes/test_sample.py"


def convert(crosspin, name, *options):
    cell = crosspin("run", name, "--json", *options).cells[name]
    return next(result for result in cell["results"] if result["probe"] == "convert")


def test_the_same_content_is_converted_once(project, crosspin):
    assert convert(crosspin, "enc10-pipe10")["reused_from"] is None
    assert convert(crosspin, "enc11-pipe20")["reused_from"] == "enc10-pipe10"
    assert convert(crosspin, "enc11-pipe20", "--no-reuse")["reused_from"] is None
    other_weights = convert(crosspin, "enc12-pipe20")
    assert (other_weights["reused_from"], other_weights["status"]) == (None, "non-finite")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [(PROBES, "-1e4", "-2e4"), (MATRIX, "converter==1.0.0", "converter==1.0.1")],
    ids=["probe", "converter"],
)
def test_a_change_misses_the_cache(project, crosspin, index, path, old, new):
    index.add("converter", "1.0.1", source=CONVERTER)
    convert(crosspin, "enc11-pipe20")
    project.edit(path, old, new)
    assert convert(crosspin, "enc11-pipe20")["reused_from"] is None


def test_a_step_cannot_load_what_is_not_in_its_key(project, crosspin):
    project.edit(PROBES, '        probe.stage("convert")\n', "        import hub\n")
    assert "hub" in convert(crosspin, "enc11-pipe20")["error"]


def test_a_warm_process_never_keeps_another_cells_version(project, crosspin):
    project.edit(MATRIX, '[["converter"]]', '[["converter"], ["encoder"]]')
    run = crosspin("run", "enc11-pipe20", "enc12-pipe20", "enc11-pipe20-hub03", "-j1", "--json")
    assert list(run.statuses.values()) == ["pass", "non-finite", "pass"]


def test_a_damaged_entry_is_measured_again(project, crosspin, cache):
    convert(crosspin, "enc12-pipe20")
    for entry in (cache / "steps").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b'"neginf":2', b'"neginf":7'))
    again = convert(crosspin, "enc12-pipe20")
    assert (again["reused_from"], again["findings"][0]["neginf"]) == (None, 2)


def test_the_audit_catches_a_wrong_entry_and_drops_it(project, crosspin):
    key = convert(crosspin, "enc12-pipe20")["step"]
    assert crosspin("audit", "--json", status=0).json["checked"] == ["enc12-pipe20"]
    step = steps.load_step(key)
    steps.save_step(key, replace(step, events=[event for event in step.events if not event.finding]))
    assert convert(crosspin, "enc12-pipe20")["status"] == "pass"
    assert (
        "MISMATCH enc12-pipe20, convert: stored pass, but a fresh run gives non-finite"
        in crosspin("audit", status=1).out
    )
    assert steps.load_step(key) is None


def test_the_covering_set_catches_a_judge_that_always_says_pass(project, crosspin, tmp_path, monkeypatch):
    crosspin("run", "enc10-pipe10", "enc11-pipe20", "enc11-pipe10", "enc12-pipe20", status=1)
    crosspin("accept", status=0)
    assert 2 <= len(crosspin("audit", "--cover", "--json", status=0).json["checked"]) < 4
    copy = shutil.copytree(Path(steps.__file__).parents[1], tmp_path / "broken/crosspin")
    with (copy / "engine/judge/outcome.py").open("a") as judge:
        judge.write("_status = lambda *arguments, **options: 'pass'")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    process = crosspin.start("audit", "--cover")
    out, _ = process.communicate()
    assert process.returncode == 1
    assert re.search(r"stored non-finite .*but a fresh run gives pass.*\n.*raise the revision of .*judge", out)


def test_the_cache_is_shown_and_pruned(project, crosspin):
    convert(crosspin, "enc11-pipe20")
    parts = crosspin("cache", "--json", status=0).json["parts"]
    assert (parts["steps"]["files"], parts["work"]["files"]) == (2, 0)  # with the workaround, and without
    assert crosspin("cache", "prune", "--older-than=1", "--json").json["parts"]["steps"]["files"] == 2
    assert crosspin("cache", "prune", "--json").json["parts"]["steps"]["files"] == 0


def test_one_new_wheel_does_not_download_the_others_again(project, crosspin, index):
    index.file_caching = "max-age=86400"  # as some mirrors answer; uv never refreshes an immutable file
    crosspin("lock", status=0)
    convert(crosspin, "enc10-pipe10")
    index.requests.clear()
    convert(crosspin, "enc11-pipe20")
    downloaded = {path.removeprefix("/files/").partition("-")[0] for path in index.requests if "/files/" in path}
    assert "encoder" in downloaded
    assert not downloaded & {"converter", "pytest"}
