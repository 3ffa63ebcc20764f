import json
import time

import pytest

LOCKS = "matrix/locks/sample.linux-x86_64.jsonl"


def lock(crosspin, *options, status=0):
    return crosspin("lock", "--platform=linux-x86_64", *options, status=status)


def pins(project, name):
    records = map(json.loads, (project.root / LOCKS).read_text().splitlines())
    return next(record for record in records if record.get("name") == name)["pins"].split()


def test_a_conflict_is_told_as_a_chain(project, crosspin, index):
    for version in ("0.0.9", "0.1.1", "0.2.0"):  # uv leaves out of its proof a bound that excludes no release
        index.add("tokens", version, uploaded="2024-01-02", requires=["hub>=0.1,<0.2"])
    cells = lock(crosspin, "--json").cells
    assert [name for name, cell in cells.items() if cell["status"] != "locked"] == ["enc10-pipe20"]
    reason = cells["enc10-pipe20"]["reason"]
    assert "encoder 1.0.1 needs tokens>=0.1,<0.2, which needs hub>=0.1,<0.2" in reason
    assert "pipeline 2.0.0 needs hub>=0.2" in reason


def test_the_bytes_depend_on_neither_time_zone_nor_order(project, crosspin, index, monkeypatch):
    index.add("hub", "0.5.0", uploaded="2025-01-01T23:30:00Z")
    index.add("hub", "0.6.0", uploaded="2025-01-02T00:30:00Z")
    contents = []
    for zone, versions in (("Pacific/Kiritimati", '"1.0", "2.0"'), ("Pacific/Pago_Pago", '"2.0", "1.0"')):
        monkeypatch.setenv("TZ", zone)
        text = (project.root / "matrix/sample.toml").read_text()
        project.edit("matrix/sample.toml", 'short = "pipe"\nrange = ">=1"', f'short = "pipe"\nversions = [{versions}]')
        lock(crosspin, "--all")
        contents.append((project.root / LOCKS).read_text())
        project.write("matrix/sample.toml", text)
    monkeypatch.delenv("TZ")
    time.tzset()
    assert contents[0] == contents[1]
    assert "hub==0.5.0" in pins(project, "enc11-pipe20")
    assert "127.0.0.1" not in contents[0]
    assert contents[0].count('"pin":"converter==1.0.0"') == 1


def test_yanked_releases_and_prereleases_are_no_cells(project, crosspin, index):
    index.add("encoder", "1.2.1", uploaded="2024-07-01")
    index.add("encoder", "1.3.0rc1", uploaded="2024-07-01")
    index.yank("encoder", "1.2.1")
    versions = {cell["versions"]["encoder"] for cell in crosspin("list", "--json", status=0).cells.values()}
    assert versions == {"1.0.1", "1.1.0", "1.2.0"}


def test_only_cells_that_an_upload_or_a_yank_can_affect_are_resolved_again(project, crosspin, index):
    lock(crosspin)
    assert "0 resolved now" in lock(crosspin).out
    index.add("tokens", "0.1.1", uploaded="2025-01-10", requires=["hub>=0.1,<0.2"])
    project.edit("matrix/sample.toml", "2025-01-01", "2025-02-01")
    assert "2 resolved now" in lock(crosspin).out
    assert "tokens==0.1.1" in pins(project, "enc10-pipe10")
    index.yank("hub", "0.4.0")
    assert "4 resolved now" in lock(crosspin).out
    assert "hub==0.3.0" in pins(project, "enc11-pipe20")


@pytest.mark.parametrize("fault", [503, 404, 401, "empty"])
def test_an_outage_leaves_the_locks_alone(project, crosspin, index, fault):
    lock(crosspin)
    before = project.snapshot("matrix")
    index.fail(fault, only="/hub/")
    lock(crosspin, "--all", status=3)
    assert project.snapshot("matrix") == before


def test_a_newer_or_damaged_lock_file_is_refused(project, crosspin):
    project.write(LOCKS, '{"format":2}\n')
    assert "upgrade crosspin" in lock(crosspin, status=2).err
    project.write(LOCKS, '{"format":1}\n<<<<<<< HEAD\n')
    assert "line 2: is damaged" in lock(crosspin, status=2).err
