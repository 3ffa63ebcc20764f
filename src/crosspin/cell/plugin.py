"""The pytest plugin of a cell. It logs what pytest reports of each probe's tests; the host draws the conclusions.

A process runs one of a project's own probes, or several built-in ones, each of which is a single test.
"""

from __future__ import annotations

import json
import mmap
import os
import sys
import threading
from pathlib import Path
from time import monotonic
from typing import Any

import pytest

from crosspin.cell import failures
from crosspin.cell.fixture import Probe
from crosspin.cell.own import OwnProbe
from crosspin.cell.reuse import Reuse
from crosspin.cell.sandbox import system

JOB_VARIABLE = "CROSSPIN_JOB"


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    job = json.loads(Path(os.environ[JOB_VARIABLE]).read_text(encoding="utf-8"))
    sys.path.extend(job.get("import_path", ()))  # last, so that an installed copy of the project comes first
    early_config.pluginmanager.register(Job(job), "crosspin-job")


class Job:
    def __init__(self, job: dict[str, Any]) -> None:
        self._probes = {task["test"]: _make_probe(task, job) for task in job["tasks"]}
        self._stops_after_failed_import = job.get("stop_after_failed_import", False)
        self._forks = self._stops_after_failed_import and job.get("fork", False)
        self._done = mmap.mmap(-1, 1)  # shared with the forks: how many tests the last one ran before an import failed
        self._has_failed = False  # in an earlier fork
        self._deselected: list[str] = []
        self._runs_tests = False  # pytest-xdist's controller does not, and only repeats its workers' reports
        self._began = 0.0

    def _probes_under(self, nodeid: str) -> list[Probe]:
        """The probe of a test, or those of a file."""
        if len(self._probes) == 1:
            return list(self._probes.values())
        return [probe for test, probe in self._probes.items() if f"/{nodeid}::" in f"{test}::"]

    def _probe_of(self, nodeid: str) -> Probe:
        return self._probes_under(nodeid)[0]

    def _tell_all(self, event: str, **fields: Any) -> None:
        for probe in self._probes.values():
            probe.emit(event, **fields)

    @pytest.fixture
    def probe(self, request: Any) -> Probe:
        probe = self._probe_of(request.node.nodeid)
        probe.emit("fixture")
        return probe

    def pytest_sessionstart(self, session: Any) -> None:
        self._tell_all("started")
        if hasattr(session.config, "workerinput"):  # workers share one log, in which their steps would interleave
            for probe in self._probes.values():
                probe.reuse = None

    def pytest_itemcollected(self, item: Any) -> None:
        item.extra_keyword_matches.add(self._probe_of(item.nodeid).id)  # for -k

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += [item.nodeid for item in items]

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            for probe in self._probes_under(node.nodeid):
                probe.stage("import")
                probe.emit_failure("failure", call.excinfo.value, name=node.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            for probe in self._probes_under(report.nodeid):
                probe.emit("test", name=report.nodeid, value="skipped", error=_skip_reason(report))

    def pytest_collection_finish(self, session: Any) -> None:
        self._runs_tests = True
        for probe in self._probes.values():
            selected = {item.nodeid for item in session.items if self._probe_of(item.nodeid) is probe}
            deselected = {nodeid for nodeid in self._deselected if self._probe_of(nodeid) is probe}
            probe.emit("collected", figures={"selected": len(selected), "deselected": len(deselected)})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        """Leave the tests to a fork, and after each failed import the rest to a new one. That spares a whole start."""
        while self._forks and threading.active_count() == 1 and (child := os.fork()):
            returncode = system.keep(child)
            done, self._done[0] = self._done[0], 0
            session.items, self._has_failed = session.items[done:], True
            if returncode != pytest.ExitCode.TESTS_FAILED or not (done and session.items):
                system.end_like(returncode)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self._runs_tests:
            self._began = monotonic()
            self._probe_of(nodeid).begin_test(nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        report = (yield).get_result()
        if call.excinfo is not None:  # whether it fails the test is for the final report to say
            report.crosspin_failure = self._probe_of(item.nodeid).describe(call.excinfo.value)
            if self._probe_of(item.nodeid).import_failed and self._stops_after_failed_import:
                # A failed import leaves half-loaded modules behind, which would change what later probes see.
                # Not `shouldstop`, for which pytest formats a traceback that takes longer than most probes.
                self._done[0] = item.session.items.index(item) + 1
                item.session.shouldfail = "an import failed, so the remaining probes get a fresh process"

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if not self._runs_tests:
            return
        probe = self._probe_of(report.nodeid)
        if report.failed:
            failure = getattr(report, "crosspin_failure", None) or {"status": "error", "error": str(report.longrepr)}
            probe.emit("failure", name=report.nodeid, **failure)
        elif hasattr(report, "context"):  # a subtest; its test has a report of its own
            if report.skipped and not hasattr(report, "wasxfail"):
                probe.note(f"A subtest of {report.nodeid} was skipped: {_skip_reason(report)}")
        elif hasattr(report, "wasxfail"):
            probe.emit("test", name=report.nodeid, value=_expected_failure(report), error=report.wasxfail)
        elif report.skipped:
            probe.emit("test", name=report.nodeid, value="skipped", error=_skip_reason(report))
        elif report.passed and report.when == "call":
            probe.emit("test", name=report.nodeid, value="passed")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self._runs_tests:
            self._probe_of(nodeid).emit("end", name=nodeid, figures={"seconds": monotonic() - self._began})

    def pytest_sessionfinish(self, session: Any) -> None:
        if self._has_failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """Also called for `pytest.exit` and `session.shouldstop`."""
        self._tell_all("stopped", error=failures.describe(excinfo.value)["error"])

    def pytest_internalerror(self, excinfo: Any) -> None:
        for probe in self._probes.values():
            probe.emit_failure("stopped", excinfo.value)


def _expected_failure(report: Any) -> str:
    if report.wasxfail.startswith("[NOTRUN]"):
        return "skipped"
    return "xpassed" if report.passed else "xfailed"


def _skip_reason(report: Any) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return str(reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason)


def _make_probe(task: dict[str, Any], job: dict[str, Any]) -> Probe:
    kind = OwnProbe if task.get("own") else Probe
    return kind(
        task["id"],
        Path(task["folder"]),
        model=Path(task["model"]) if task["model"] else None,
        options=task["options"],
        reuse=Reuse(Path(job["reuse"]), task["salt"], per_test=task["own"]) if job["reuse"] else None,
        scan_requests=job.get("scan_requests"),
    )
