"""The pytest plugin of a cell: runs the probes of the host's job file and logs their events."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

import pytest

from crosspin.cell.fixture import Probe
from crosspin.cell.offline import forbid_network
from crosspin.cell.reuse import Reuse

JOB_VARIABLE = "CROSSPIN_JOB"


def pytest_configure(config: Any) -> None:
    forbid_network()
    job = json.loads(Path(os.environ[JOB_VARIABLE]).read_text(encoding="utf-8"))
    config.pluginmanager.register(Job(job), "crosspin-job")


class Job:
    def __init__(self, job: dict[str, Any]) -> None:
        self._tasks = job["tasks"]
        self._probes = {task["id"]: _make_probe(task, job["reuse"]) for task in self._tasks}
        self._probe_of: dict[str, Probe] = {}
        self._tests_left: dict[str, int] = {}
        self._began = 0.0

    def _ids_for(self, path: Any, nodeid: str | None) -> list[str]:
        """The probes that a test belongs to or, without a `nodeid`, that a file or folder holds."""
        file, ids = Path(str(path)).resolve(), []
        for task in self._tasks:
            target, _, test = task["test"].partition("::")
            name = test if nodeid is None else nodeid.partition("::")[2]
            in_file = Path(target) in (file, *file.parents) or (nodeid is None and file in Path(target).parents)
            if in_file and (not test or name == test or name.startswith((f"{test}[", f"{test}::"))):
                ids.append(task["id"])
        return ids

    @pytest.fixture
    def probe(self, request: Any) -> Probe:
        return self._probe_of[request.node.nodeid]

    @pytest.fixture(autouse=True)
    def _crosspin_id(self) -> None:
        """Exists so that each test can be repeated once per probe id."""

    def pytest_generate_tests(self, metafunc: Any) -> None:
        ids = self._ids_for(metafunc.definition.path, metafunc.definition.nodeid)
        if ids:
            metafunc.parametrize("_crosspin_id", ids, indirect=True)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            self._fail_collection(node, call.excinfo.value)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        report = (yield).get_result()
        if report.skipped:
            self._fail_collection(collector, pytest.skip.Exception(report.longrepr[2]))

    def _fail_collection(self, node: Any, error: BaseException) -> None:
        for id in self._ids_for(node.path, None):
            self._probes[id].stage("import")
            self._probes[id].emit_failure("failure", error)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Any:
        for item in items:
            given = getattr(getattr(item, "callspec", None), "params", {}).get("_crosspin_id")
            ids = [given] if given else self._ids_for(item.path, item.nodeid)
            if ids:
                self._probe_of[item.nodeid] = self._probes[ids[0]]
        order = list(self._probes)
        items[:] = [item for item in items if item.nodeid in self._probe_of]
        items.sort(key=lambda item: order.index(self._probe_of[item.nodeid].id))
        found = self._count(items)
        yield  # -k and -m deselect here
        self._tests_left = self._count(items)
        for id, probe in self._probes.items():
            probe.emit("collected", figures={"found": found[id], "selected": self._tests_left[id]})

    def _count(self, items: list[Any]) -> dict[str, int]:
        counts = dict.fromkeys(self._probes, 0)
        for item in items:
            counts[self._probe_of[item.nodeid].id] += 1
        return counts

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid in self._probe_of:  # empty in pytest-xdist's controller, which collects nothing
            self._began = time.monotonic()
            self._probe_of[nodeid].current_stage = "run"
            self._probe_of[nodeid].emit("begin", name=nodeid.partition("::")[2])

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        probe = self._probe_of[item.nodeid]
        if call.excinfo is not None:
            probe.emit_failure("failure", call.excinfo.value)
        elif call.when == "call":
            probe.emit("passed")
        if call.when != "teardown":
            return
        probe.emit("end", figures={"seconds": time.monotonic() - self._began})
        self._tests_left[probe.id] -= 1
        if probe.import_failed and not self._tests_left[probe.id] and not hasattr(item.config, "workerinput"):
            # A failed import leaves half-loaded modules behind, which would change what later probes see.
            probe.emit("restart")
            # Not `shouldstop`, for which pytest formats a traceback that takes longer than most probes.
            item.session.shouldfail = "an import failed, so the remaining probes get a fresh process"


def _make_probe(task: dict[str, Any], reuse_folder: str | None) -> Probe:
    return Probe(
        task["id"],
        Path(task["folder"]),
        model=Path(task["model"]) if task["model"] else None,
        options=task["options"],
        reuse=Reuse(Path(reuse_folder), task["salt"]) if reuse_folder else None,
    )
