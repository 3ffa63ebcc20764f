"""`format1` is the sample project as commit d57c7cb stored it. It must open whole in every later release."""

import importlib
import json
import shutil
from pathlib import Path

import msgspec
import pytest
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


@pytest.fixture
def root(folder):
    return shutil.copytree(Path(__file__).with_name("format1"), folder.root, dirs_exist_ok=True)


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
    assert len(crosspin("merge", "--json", status=0).json["merged"]) == len(GRID)
    crosspin("report", status=0)
    assert "cached_download" in (root / "docs/compatibility.md").read_text()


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
    ],
)
def test_the_published_names_import(name):
    module, _, members = name.partition(":")
    assert set(members.split()) <= set(dir(importlib.import_module(module)))
