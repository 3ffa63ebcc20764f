"""Runs a cell's probes, each as far apart from the others as it needs to be, and has each one judged."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine import steps
from crosspin.engine.footprint import Packages, footprint_in
from crosspin.engine.inputs import read_inputs, was_edited
from crosspin.engine.invocation import Invocation, Setting
from crosspin.engine.judge import evidence
from crosspin.engine.judge.command import command_events, signal_of
from crosspin.engine.judge.events import Event, failure, of_kind, scrubbed
from crosspin.engine.judge.evidence import Exit
from crosspin.engine.judge.outcome import add_up
from crosspin.engine.judge.trouble import excused, is_disk_full, refused_by_sandbox
from crosspin.engine.judge.versions import other_versions
from crosspin.engine.pytest_arguments import unknown_options
from crosspin.engine.real_models import model_folder
from crosspin.engine.reuse import Measured, ReusableResults, is_in_doubt
from crosspin.errors import BadInput
from crosspin.probes.export.workarounds import combined, worth_trying
from crosspin.probes.ids import ProbeId
from crosspin.results.model import ProbeResult
from crosspin.results.verdict import describe
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.specs.sources import WHOLE_PROJECT, Sources
from crosspin.utils.cache import cache_folder
from crosspin.utils.requirements import package_of
from crosspin.utils.text import scrub, shorten

_TAIL_LINES = 30
_ATTEMPTS = 3
# Any other argument for pytest may change which tests run, or what counts as a failure.
_ONLY_OUTPUT = re.compile(r"-[vqsx]+|-r\w+|-n(\d+|auto)|--(verbose|quiet|exitfirst|(tb|durations|color|junit-?xml)=.*)")
Batch = list[ProbeSpec]


class Session:
    def __init__(
        self, setting: Setting, packages: Packages, reusable: ReusableResults, earlier: Sequence[ProbeResult]
    ) -> None:
        self._packages, self._reusable = packages, reusable
        self._setting, self._cell, self._options = setting, setting.cell, setting.options
        launcher, prefix = setting.launcher, Path(setting.installation.interpreter.prefix)
        self._private = [launcher.run_folder, launcher.import_path, launcher.work, prefix]
        self._private += [self._cell.root] if self._cell.root else []
        self._results: dict[ProbeId, ProbeResult] = {}
        self._events: dict[ProbeId, list[Event]] = {}
        self._attempts: Counter[ProbeId] = Counter()
        self.logs: dict[str, str] = {}  # by probe, of those that did not pass
        self._earlier = {result.id: result for result in earlier if not is_in_doubt(result)}
        self.kept = 0  # how many of those stood in for a run
        self._left_out: dict[ProbeId, list[str]] = {}
        self.partial = not all(map(_ONLY_OUTPUT.fullmatch, self._options.pytest_arguments))

    def run(self) -> tuple[ProbeResult, ...]:
        batches = deque(_batches(self._cell))
        while batches:
            batch = batches.popleft()
            if batch[0].on_demand and not self._is_called_for(batch[0].id):
                continue
            if not (batch := [spec for spec in batch if not self._reuse(spec)]):
                continue
            process = Invocation(self._setting, batch)
            ended = process.run(self._left_out.get(batch[0].id, ()))
            batches.extendleft(filter(None, reversed(self._record(batch, process, ended))))
        if not self._results:
            raise BadInput(f"{self._cell.name}: the pytest arguments ran no probe, so nothing was tested")
        return tuple(self._results[spec.id] for spec in self._cell.probes if spec.id in self._results)

    def _reuse(self, spec: ProbeSpec) -> bool:
        if not self._setting.reuses_results:
            return False
        if earlier := self._earlier.get(spec.id):
            self._results[spec.id] = replace(earlier, advisory=spec.advisory)
            self.kept += 1
            return True
        if found := self._reusable.find(self._cell, spec, self._packages):
            self._keep(spec, found)
        return found is not None

    def _keep(self, spec: ProbeSpec, measured: Measured) -> None:
        self._results[spec.id], self._events[spec.id] = measured.result, measured.events
        self.logs |= {str(spec.id): measured.log} if measured.log else {}

    def _is_called_for(self, id: ProbeId) -> bool:
        """Tell whether a failure with one workaround less asks for the one that this adds."""
        for added in id.workarounds:
            before = self._results.get(id.with_workaround(combined(*set(id.workarounds) - {added})))
            if before and worth_trying(before.error or "", non_finite=before.status == "non-finite") == added:
                return True
        return False

    def _record(self, batch: Batch, process: Invocation, ended: Exit) -> list[Batch]:
        """Record the results of a process, and return what has to run again."""
        logs = {spec.id: process.log(spec.id) for spec in batch}
        if ended.returncode == evidence.USAGE_ERROR and not of_kind(logs[batch[0].id], "started"):
            if batch[0].id not in self._left_out and (unknown := unknown_options(batch[0], ended.output)):
                self._left_out[batch[0].id] = unknown
                return [batch]
            if self._options.pytest_arguments and "conftest" not in ended.output:
                raise BadInput(f"pytest refused its arguments: {ended.last_error}")
        if len(batch) == 1:
            return [] if self._record_probe(batch[0], logs[batch[0].id], process, ended) else [batch]

        failed = any(of_kind(log, "failure") for log in logs.values())
        reached = [
            spec for spec in batch if of_kind(logs[spec.id], "end", "failure") or self._is_unwanted(logs[spec.id])
        ]
        is_clean = ended.returncode == (evidence.TESTS_FAILED if failed else 0) and not ended.verdict
        if not is_clean or not reached or any(map(evidence.is_in_mid_test, logs.values())):
            return [[spec] for spec in batch]  # only a process of its own shows which probe is to blame
        done = [spec for spec in reached if self._record_probe(spec, logs[spec.id], process, Exit(0, ended.output))]
        return [[spec for spec in batch if spec not in done]]

    def _is_unwanted(self, log: Sequence[Event]) -> bool:
        """Tell whether the user's own arguments for pytest left the probe out."""
        is_empty = of_kind(log, "collected") and not evidence.collected(log, "selected") and not of_kind(log, "failure")
        return bool(self.partial and is_empty)

    def _record_probe(self, spec: ProbeSpec, log: list[Event], process: Invocation, ended: Exit) -> bool:
        """Record a probe's result. False if it has to run again, in a wider sandbox or without a step that is gone."""
        if self._is_unwanted(log) and not ended.signal:
            return True
        events = self._judged(spec, log, process, ended)
        if events is None:
            return False
        inputs = self._inputs(spec, log, process)
        edited = self._cell.root is not None and was_edited(inputs, self._cell.root, process.began)
        replayed = steps.replay(events, self._cell, inputs, save=not edited)
        if replayed is None:
            self._attempts[spec.id] += 1
            if self._attempts[spec.id] < _ATTEMPTS:
                return False
            replayed = steps.Replayed([failure("unknown", "Its step could not be measured or read from the cache.")])
        plain = self._events.get(spec.id.with_workaround(""), []) if spec.is_own and spec.id.workaround else []
        result = add_up(spec, replayed.events, plain, name_tests=not self._cell.matrix)
        output = self._log(process, result) if self._options.logs and result.status != "pass" else ""
        inputs = tuple(sorted({*inputs, *(name for step in replayed.reused for name in step.inputs)}))
        left_out = " ".join(self._left_out.get(spec.id, ()))
        notes = [f"Left out of `addopts`, as the cell has no plugin for it: {left_out}"] if left_out else []
        shows_output = result.status in ("crash", "timeout") or (spec.is_own and result.status != "pass")
        result = replace(
            result,
            notes=(*result.notes, *notes),
            facts=result.facts | model_fact(spec),
            signal=ended.signal or signal_of(log) if result.status == "crash" else None,
            output=_tail(ended.output, self._private) if shows_output or ended.returncode > 1 else "",
            inputs=inputs,
            source="" if edited else Sources(self._cell.root).hash(spec.source, inputs, result.readers),
            step=next(iter(replayed.keys), ""),
            later_steps=tuple(replayed.keys[1:]),
            reused_from=replayed.reused[0].cell if replayed.reused else None,
        )
        measured = Measured(result, replayed.events, output)
        self._keep(spec, measured)
        if self._setting.reuses_results and process.facts["started"]:
            footprint = self._setting.launcher.footprint | footprint_in(process.facts)
            self._reusable.add(self._cell, spec, self._packages, footprint, measured)
        return True

    def _judged(self, spec: ProbeSpec, log: list[Event], process: Invocation, ended: Exit) -> list[Event] | None:
        """Complete a probe's log with all else that bears on its verdict. None if the sandbox was widened for it."""
        if spec.is_command:
            events = command_events(spec, log, ended, process.facts, self._cell.root)
        else:
            shortfall = evidence.shortfall(log, ended)
            _refuse_misuse(spec, log, has_ended_well=shortfall is None)
            if shortfall and spec.builtin and shortfall.status == "error" and not self.partial:
                shortfall = replace(shortfall, status="unknown")  # pytest itself failed, on tests that are ours
            events = [*log, *filter(None, [shortfall])]
        failures = [event for event in of_kind(events, "failure", "check") if event.status != "pass"]
        said = "\n".join([ended.output if spec.is_own else "", *(event.context for event in failures)])
        evasion = self._other_versions(spec, process, passed=not failures) if spec.is_own else []
        has_error = bool(evasion) or any(event.status == "error" for event in failures)
        refused = process.refused_writes(said, passed=not has_error)
        if refused and self._setting.sandbox.widen(refused):
            return None
        disk_full = is_disk_full(process.folder)
        events = [excused(event, self._cell.memory_gb, disk_full=disk_full) for event in evasion or events]
        if refused and not failures and not evasion:
            events.append(failure("error", ""))  # its pass is in doubt
        events = [refused_by_sandbox(event, refused) for event in events] if refused else events
        return scrubbed(events, [process.folder_of(spec.id) / "files", *self._private], process.view.outside)

    def _other_versions(self, spec: ProbeSpec, process: Invocation, *, passed: bool) -> list[Event]:
        installation, traces = self._setting.installation, self._setting.launcher.observer.traces
        # A package's own program, such as ruff, may need no Python.
        program = Path(spec.options["command"][0]).name if spec.is_command else ""
        needs_python = passed and not process.facts["started"] and not installation.has_program(program)
        return other_versions(
            self._setting.under_test, installation, process.facts, traces, process.view, needs_python=needs_python
        )

    def _log(self, process: Invocation, result: ProbeResult) -> str:
        output = process.output.read_text(encoding="utf-8", errors="replace") if process.output.exists() else ""
        return f"{scrub(process.view.outside(output), self._private)}\n\n{result.status}: {describe(result)}\n".lstrip()

    def _inputs(self, spec: ProbeSpec, log: Sequence[Event], process: Invocation) -> tuple[str, ...]:
        if not spec.is_own or self._cell.root is None:
            return ()
        ours = [cache_folder("work").parent, *map(Path, self._setting.installation.interpreter.sites)]
        scanned = [] if spec.is_command else [event.path for event in of_kind(log, "handed-over")]
        inputs = {*read_inputs(process.facts, scanned, self._cell.root, ours, process.view.outside)}
        if self._setting.installation.added:  # no such result is stored, and the user's folder may have any size
            return tuple(sorted(inputs - {WHOLE_PROJECT}))
        return tuple(sorted(inputs | ({WHOLE_PROJECT} if spec.is_command else set())))


def model_fact(spec: ProbeSpec) -> dict[str, str | bool | float]:
    """Give the revision of a model from the hub."""
    if not spec.model or Path(spec.model).is_absolute():
        return {}
    return {"model": f"{spec.model}@{model_folder(spec.model).name}"}


def _batches(cell: Cell) -> list[Batch]:
    """Give an export, or a project's own probe, a process to itself. Others share one for each workaround.

    Those that have no use for the second axis stay apart, so that their results hold for the whole row.
    """
    batches: dict[object, Batch] = {}
    column = list(cell.axes)[1:2]
    for spec in cell.probes:
        needs_column = any(package_of(need) in column for need in spec.needs)
        key = spec.id if spec.is_own or spec.id.export else (spec.id.workaround, needs_column)
        batches.setdefault(key, []).append(spec)
    return list(batches.values())


def _refuse_misuse(spec: ProbeSpec, log: Sequence[Event], *, has_ended_well: bool) -> None:
    for event in of_kind(log, "misuse"):
        raise BadInput(f"the probe {spec.id}: {event.error}")
    has_tests = of_kind(log, "test", "failure") or evidence.collected(log, "deselected")
    if has_ended_well and not has_tests:
        raise BadInput(f"the probe {spec.id} has no tests: pytest found none in {spec.test}")


def _tail(output: str, private: Sequence[Path]) -> str:
    return "\n".join(shorten(line, 300) for line in scrub(output, private).splitlines()[-_TAIL_LINES:])
