"""Logs each test's outcome from inside pytest and unittest, for a command that runs one of them."""

from __future__ import annotations

import os
from typing import Any

from .eventlog import Log
from .exceptions import log_exception
from .patching import after_import

_IN_A_TEST_RUN = "CROSSPIN_IN_A_TEST_RUN"  # a worker of pytest-xdist, or a run that a test starts, logs nothing
_UNITTEST_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addExpectedFailure": "xfailed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
}
_logs: list[Log] = []
_runs: list[tuple[str, str]] = []


def start(log: Log) -> None:
    _logs.append(log)
    after_import("_pytest.config", _add_plugin)
    after_import("unittest.runner", _patch_unittest)


def _add_plugin(config: Any) -> None:
    """Load this module as one of pytest's own plugins, which no variable or option of the user's turns off."""
    config.default_plugins += (__name__,)


def _claim(folder: str) -> bool:
    """Tell whether this is the outermost test run, which must then call `_release`. Its names are from `folder`."""
    if _IN_A_TEST_RUN in os.environ:
        return False
    os.environ[_IN_A_TEST_RUN] = os.urandom(4).hex()
    _runs.append((os.environ[_IN_A_TEST_RUN], folder))
    _logs[0]("runner")
    return True


def _log_test(name: str, outcome: str) -> None:
    _logs[0]("test", name, outcome, *_runs[-1])


def _release() -> None:
    os.environ.pop(_IN_A_TEST_RUN, None)


def pytest_configure(config: Any) -> None:
    root = getattr(config, "rootpath", None) or config.rootdir  # before pytest 6.1
    if not (config.option.help or config.option.version) and _claim(str(root)):
        config.pluginmanager.register(_PytestReports())
        config.add_cleanup(_release)


class _PytestReports:
    _has_logged_an_exception = False  # the first failure is the one to mend first
    _finished = 0

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.testsfailed or session.config.option.collectonly or self._finished >= session.testscollected:
            _logs[0]("finished")

    def pytest_exception_interact(self, call: Any) -> None:
        if call.excinfo is not None and not self._has_logged_an_exception:
            self._has_logged_an_exception = True
            log_exception(_logs[0], call.excinfo.value)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            _log_test(report.nodeid, report.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in ("failed", "skipped") or (report.passed and report.when == "call"):
            if hasattr(report, "context") and not report.failed:  # a subtest; its test has a report of its own
                return
            has_run = not getattr(report, "wasxfail", "[NOTRUN]").startswith("[NOTRUN]")
            _log_test(report.nodeid, "xfailed" if report.skipped and has_run else report.outcome)


def _patch_unittest(runner: Any) -> None:
    run = runner.TextTestRunner.run

    def logged_run(self: Any, test: Any) -> Any:
        if not _claim(os.getcwd()):  # noqa: PTH109
            return run(self, test)
        make_result = self._makeResult
        self._makeResult = lambda: _logging(make_result())
        try:
            result = run(self, test)
        finally:
            _release()
        if not (result.shouldStop and result.wasSuccessful()):
            _logs[0]("finished")
        return result

    runner.TextTestRunner.run = logged_run


def _logging(result: Any) -> Any:
    def logged(method: Any, outcome: str) -> Any:
        def call(test: Any, *details: Any) -> Any:
            if details[1:] != (None,):  # a subtest that passed
                _log_test(test.id(), outcome)
            return method(test, *details)

        return call

    for name, outcome in _UNITTEST_OUTCOMES.items():
        setattr(result, name, logged(getattr(result, name), outcome))
    return result
