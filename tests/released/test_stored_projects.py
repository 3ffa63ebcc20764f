"""Each folder is the sample project as the release of that commit stored it. It must open whole in every later one."""

import importlib
import json
import shutil
import sysconfig
from pathlib import Path

import msgspec
import pytest
from support import sample
from support.command import Crosspin

from crosspin.locking.model import Lock
from crosspin.results.bundle import read_bundle
from crosspin.workflows.workspace import open_workspace

PLATFORM = "linux-x86_64"
GRID = {
    "enc10-pipe10": "pass",
    "enc10-pipe20": "conflict",
    "enc11-pipe10": "error",
    "enc11-pipe20": "pass",
    "enc12-pipe10": "error",
    "enc12-pipe20": "non-finite",
}


def copy_of(release, folder):
    return shutil.copytree(Path(__file__).with_name(release), folder.root, dirs_exist_ok=True)


@pytest.fixture(params=["d57c7cb", "696267f"])
def root(folder, request):
    return copy_of(request.param, folder)


def assert_holds(now, stored):
    """Keys may have been added since."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(now[key], value)
    elif isinstance(stored, list):
        for pair in zip(now, stored, strict=True):
            assert_holds(*pair)
    else:
        assert now == stored


def test_the_locks_still_serve_their_cells(root):
    matrices = open_workspace(root, PLATFORM).matrices
    locks = {name: matrices.stored_lock(matrices.cell(name)) for name in GRID}
    assert [name for name, lock in locks.items() if not isinstance(lock, Lock)] == ["enc10-pipe20"]
    assert locks["enc10-pipe20"].clash.package == "hub"


def test_every_stored_field_is_read(root):
    store = open_workspace(root, PLATFORM).store
    latest = [json.loads(path.read_text())["result"] for path in store.latest_folder.glob("*.json")]
    assert GRID.keys() <= {each["name"] for each in latest}
    for stored in latest:
        assert_holds(msgspec.to_builtins(store.latest(stored["name"])), stored)
    (shard,) = root.glob("reports/latest/shards/*.json")
    assert_holds(msgspec.to_builtins(read_bundle(shard)), json.loads(shard.read_text()))
    accepted = store.accepted("sample")
    assert accepted["enc12-pipe20"].results[1].findings[0].neginf == 2
    assert len(accepted["enc10-pipe20"].forced_runs) == 2


def test_the_commands_open_it(root):
    crosspin = Crosspin()
    assert crosspin("list", f"--platform={PLATFORM}", "--json", status=0).statuses == GRID
    assert set(crosspin("merge", "--json", status=0).json["merged"]) >= GRID.keys()
    crosspin("report", status=0)
    assert "cached_download" in (root / "docs/compatibility.md").read_text()


def test_results_of_696267f_are_current_until_an_input_changes(folder):
    copy_of("696267f", folder)
    assert not any(cell["stale"] for cell in Crosspin()("list", f"--platform={PLATFORM}", "--json").cells.values())
    folder.write("data.txt", "2")
    assert Crosspin()("list", f"--platform={PLATFORM}", "--json").cells["enc11-pipe20"]["stale"]


@pytest.mark.skipif(sysconfig.get_platform() != PLATFORM, reason="it was stored there")
def test_a_run_gives_the_outcomes_that_696267f_accepted(folder, index, crosspin):
    copy_of("696267f", folder)
    shutil.rmtree(folder.root / "matrix/locks")  # they hold the pytest of that day
    sample.publish(index)
    crosspin("run", "enc11-pipe10", "enc11-pipe20", "enc12-pipe20", status=0)
    assert crosspin("diff", "--json", "enc11-pipe10", "enc11-pipe20", "enc12-pipe20").json["changes"] == []


@pytest.mark.parametrize(
    "name",
    [
        "crosspin.cli:main",
        "crosspin.errors:BadInput",
        "crosspin.tox_plugin:tox_add_core_config",
        "crosspin.scan:FileScan Overflow model_files scan_file",
        "crosspin.scan.formats:MODULE_BY_SUFFIX",
        "crosspin.scan.tensor:Tensor Unread",
        "crosspin.cell.compare:compare",
        "crosspin.cell.fixture:Probe",
    ],
)
def test_the_published_names_import(name):
    module, _, members = name.partition(":")
    assert set(members.split()) <= set(dir(importlib.import_module(module)))
