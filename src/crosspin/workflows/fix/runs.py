"""Runs candidates so that a pass means something: it is held to the failing run, and repeated."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crosspin.engine.judge.command import NOT_STARTED, SERVER, SET_ASIDE
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult
from crosspin.results.verdict import failure_of, held_to
from crosspin.search.protocol import Candidate, Search
from crosspin.specs.model import Watch
from crosspin.workflows.fix.diagnosis.names import missing_name
from crosspin.workflows.fix.imports import code_of, parsed
from crosspin.workflows.fix.leads import Trial

LEAST_PATIENCE = 45  # seconds with no output, before a run is set aside
_PATIENCE_PER_SECOND = 5  # of the longest run so far
_SECONDS_TO_CONFIRM, _ROUNDS = 8, (2, 8)


class Runs:
    def __init__(self, original: CellResult, root: Path) -> None:
        """`original` is the run that fails."""
        self._original, self._goal = original, _goal(original, root)
        self._longest = seconds_of(original)
        self._attempts = 1
        self.set_aside: list[Candidate] = []
        self.is_patient = False

    @property
    def may_be_flaky(self) -> bool:
        """A name that is missing, or an import that fails, does so each time."""
        failure = failure_of(self._original)
        return not (missing_name(failure) or failure.in_import or did_not_start(self._original))

    @property
    def rounds(self) -> int:
        """How often a fix must pass again, and the original fail again. A quick command can afford more."""
        least, most = _ROUNDS
        return min(max(int(_SECONDS_TO_CONFIRM / max(self._longest, 0.01)), least), most) if self.may_be_flaky else 1

    def run(self, candidates: Sequence[Candidate]) -> Search[Candidate, list[CellResult]]:
        """Run candidates. If a second one is silent for long, that is taken for the command's own way."""
        patience = 0 if self.is_patient else max(LEAST_PATIENCE, _PATIENCE_PER_SECOND * self._longest)
        watch = Watch(patience=patience, goal=self._goal)
        results = list((yield [replace(candidate, watch=watch) for candidate in candidates]))
        for place, (candidate, result) in enumerate(zip(candidates, results, strict=True)):
            if failure_of(result).message != SET_ASIDE:
                self._longest = max(self._longest, seconds_of(result))
            elif self.set_aside:
                self.is_patient = True
                (results[place],) = yield from self.run([self.again(candidate, "with all the time that it needs")])
            else:
                self.set_aside.append(candidate)
        return [held_to(self._original, result) for result in results]

    def again(self, candidate: Candidate, why: str) -> Candidate:
        self._attempts += 1
        return replace(candidate, why=why, afresh=True, attempt=self._attempts)


def seconds_of(result: CellResult) -> float:
    return sum(probe.duration for probe in result.results) or result.duration


def did_not_start(result: CellResult) -> bool:
    return any(NOT_STARTED in probe.facts for probe in result.results)


def server_answer(result: CellResult) -> str:
    return next((str(probe.facts[SERVER]) for probe in result.results if SERVER in probe.facts), "")


def trial_of(candidate: Candidate, result: CellResult) -> Trial:
    """Describe a result for `Repair`. A candidate that could not be installed, started or finished is passed over."""
    failure = failure_of(result)
    never_ran = did_not_start(result) or (not result.ran and result.status != "conflict")
    is_skipped = result.has_unknown or never_ran or failure.message == SET_ASIDE
    if result.status == "pass" or is_skipped:
        return Trial(candidate=candidate, passed=not is_skipped, unknown=is_skipped)
    return Trial(
        candidate=candidate,
        passed=False,
        signature=error_signature(failure.text),
        position=failure.position,
        in_import=failure.in_import,
        lacks_a_module=failure.kind == "ModuleNotFoundError",
    )


def _goal(failed: CellResult, root: Path) -> tuple[str, int] | None:
    """Find the user's line that failed, if a pass must run it too. One that only reports trouble it need not."""
    failure = failure_of(failed)
    frame = next((frame for frame in reversed(failure.frames) if frame.is_users), None)
    if frame is None or not frame.file.endswith(".py") or server_answer(failed) or failed.status != "error":
        return None
    tree = next(map(parsed, code_of(root / frame.file)), None)
    around = [
        node
        for node in (ast.walk(tree) if tree else ())
        if isinstance(node, ast.stmt | ast.ExceptHandler) and node.lineno <= frame.line <= (node.end_lineno or 0)
    ]
    is_a_report = any(isinstance(node, ast.Raise | ast.ExceptHandler) for node in around)
    is_a_report |= any(word in frame.code for word in ("fail(", "assert False", "assert 0"))
    # One of two ways to import a thing, as under `if version >= 2`.
    is_a_choice = any(isinstance(node, ast.If) and node.orelse for node in around) and frame.code.startswith(
        ("from", "import")
    )
    return (frame.file, frame.line) if around and not (is_a_report or is_a_choice) else None
