"""Runs a cell's probes, each as far apart from the others as it needs to be."""

import re
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.cells.model import Cell, ProbeSpec
from crosspin.cells.sources import source_hash
from crosspin.errors import BadInput
from crosspin.probes.export.workarounds import combined, worth_trying
from crosspin.probes.ids import ProbeId
from crosspin.results.model import ProbeResult
from crosspin.results.verdict import describe
from crosspin.running import evidence, steps
from crosspin.running.events import Event, failure, of_kind, scrubbed
from crosspin.running.evidence import Exit
from crosspin.running.inputs import Inputs, read_inputs
from crosspin.running.invocation import Invocation, SessionOptions, unknown_options
from crosspin.running.launcher import Launcher
from crosspin.running.other_pythons import other_pythons
from crosspin.running.outcome import add_up
from crosspin.running.real_models import model_folder
from crosspin.running.trouble import excused, is_disk_full
from crosspin.utils.cache import cache_folder
from crosspin.utils.text import scrub, shorten

_TAIL_LINES = 30
_ATTEMPTS = 3
# Any other argument for pytest may change which tests run, or what counts as a failure.
_ONLY_OUTPUT = re.compile(r"-[vqsx]+|-r\w+|-n(\d+|auto)|--(verbose|quiet|exitfirst|(tb|durations|color|junit-?xml)=.*)")
Batch = list[ProbeSpec]


class Session:
    def __init__(self, cell: Cell, launcher: Launcher, folders: Sequence[Path], options: SessionOptions) -> None:
        """`folders` are crosspin's own, starting with the one to work in."""
        self._cell, self._launcher, self._options, self._folders = cell, launcher, options, folders
        self._private = [launcher.import_path, *folders, *([cell.root] if cell.root else [])]
        self._results: dict[ProbeId, ProbeResult] = {}
        self._events: dict[ProbeId, list[Event]] = {}
        self._attempts: Counter[ProbeId] = Counter()
        self.logs: dict[str, str] = {}  # by probe, of those that did not pass
        self._left_out: dict[ProbeId, list[str]] = {}
        self.partial = not all(map(_ONLY_OUTPUT.fullmatch, options.pytest_arguments))

    def run(self, restore_environment: Callable[[], None]) -> tuple[ProbeResult, ...]:
        """`restore_environment` undoes what a project's own probe did to the installed files."""
        batches = deque(_batches(self._cell.probes))
        while batches:
            batch = batches.popleft()
            if batch[0].on_demand and not self._is_called_for(batch[0].id):
                continue
            with tempfile.TemporaryDirectory(dir=self._folders[0], ignore_cleanup_errors=True) as folder:
                process = Invocation(self._cell, batch, self._launcher, self._options, Path(folder))
                ended = process.run(self._left_out.get(batch[0].id, ()))
                ended = replace(ended, output=scrub(ended.output, [process.folder, *self._private]))
                batches.extendleft(filter(None, reversed(self._record(batch, process, ended))))
            if batch[0].is_own and batches:
                restore_environment()
        if not self._results:
            raise BadInput(f"{self._cell.name}: the pytest arguments ran no probe, so nothing was tested")
        return tuple(self._results[spec.id] for spec in self._cell.probes if spec.id in self._results)

    def _is_called_for(self, id: ProbeId) -> bool:
        """Whether a failure with one workaround less asks for the one that this adds."""
        for added in id.workarounds:
            before = self._results.get(id.with_workaround(combined(*set(id.workarounds) - {added})))
            if before and worth_trying(before.error or "", non_finite=before.status == "non-finite") == added:
                return True
        return False

    def _record(self, batch: Batch, process: Invocation, ended: Exit) -> list[Batch]:
        """Returns what has to run again."""
        logs = {spec.id: process.log(spec.id) for spec in batch}
        if ended.returncode == evidence.USAGE_ERROR and not of_kind(logs[batch[0].id], "started"):
            if batch[0].id not in self._left_out and (unknown := unknown_options(batch[0], ended)):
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
        """Whether the user's own arguments for pytest left the probe out."""
        is_empty = of_kind(log, "collected") and not evidence.collected(log, "selected") and not of_kind(log, "failure")
        return bool(self.partial and is_empty)

    def _record_probe(self, spec: ProbeSpec, log: list[Event], process: Invocation, ended: Exit) -> bool:
        """False if it has to run again, since a step that it meant to reuse is gone."""
        if self._is_unwanted(log) and not ended.signal:
            return True
        shortfall = evidence.shortfall(log, ended)
        _refuse_misuse(spec, log, has_ended_well=shortfall is None)
        if shortfall and spec.builtin and shortfall.status == "error" and not self.partial:
            shortfall = replace(shortfall, status="unknown")  # pytest itself failed, on tests that are ours
        inputs = self._inputs(spec, process)
        strays = other_pythons(process.reads, self._folders, process.began)
        events = self._settled(spec, strays or [*log, *([shortfall] if shortfall else [])], process)
        replayed = steps.replay(events, self._cell, inputs.read, save=not inputs.edited)
        if replayed is None:
            self._attempts[spec.id] += 1
            if self._attempts[spec.id] < _ATTEMPTS:
                return False
            replayed = steps.Replayed([failure("unknown", "Its step could not be measured or read from the cache.")])
        self._events[spec.id] = replayed.events
        plain = self._events.get(spec.id.with_workaround(""), []) if spec.is_own and spec.id.workaround else []
        result = add_up(spec, replayed.events, plain)
        if self._options.logs and result.status != "pass":
            self.logs[str(spec.id)] = self._log(process, result)
        read = tuple(sorted({*inputs.read, *(name for step in replayed.reused for name in step.inputs)}))
        self._results[spec.id] = replace(
            result,
            notes=(*result.notes, *self._notes(spec, inputs)),
            facts=result.facts | model_fact(spec),
            signal=ended.signal if result.status == "crash" else None,
            output=_tail(ended.output) if shortfall or (spec.is_own and result.status == "error") else "",
            inputs=read,
            source="" if inputs.edited else source_hash(spec.source, read, result.readers, self._cell.root),
            step=next(iter(replayed.keys), ""),
            later_steps=tuple(replayed.keys[1:]),
            reused_from=replayed.reused[0].cell if replayed.reused else None,
        )
        return True

    def _log(self, process: Invocation, result: ProbeResult) -> str:
        output = process.output.read_text(encoding="utf-8", errors="replace") if process.output.exists() else ""
        return f"{scrub(output, [process.folder, *self._private])}\n\n{result.status}: {describe(result)}\n".lstrip()

    def _settled(self, spec: ProbeSpec, events: Sequence[Event], process: Invocation) -> list[Event]:
        disk_full = is_disk_full(process.folder)
        events = [excused(event, self._cell.memory_gb, disk_full=disk_full) for event in events]
        return scrubbed(events, [process.folder_of(spec.id) / "files", process.folder, *self._private])

    def _inputs(self, spec: ProbeSpec, process: Invocation) -> Inputs:
        if not spec.is_own or self._cell.root is None:
            return Inputs()
        ours = [*self._folders, cache_folder("bytecode"), cache_folder("steps")]
        return read_inputs(process.reads, self._cell.root, ours, process.began)

    def _notes(self, spec: ProbeSpec, inputs: Inputs) -> list[str]:
        notes = []
        if left_out := self._left_out.get(spec.id):
            notes.append(f"Left out of `addopts`, as the cell has no plugin for it: {' '.join(left_out)}")
        if inputs.written:
            names = shorten(", ".join(inputs.written), 200)
            notes.append(f"It wrote into the project's folder, where other cells can see it: {names}")
        return notes


def model_fact(spec: ProbeSpec) -> dict[str, str | bool | float]:
    """The revision of a model from the hub."""
    if not spec.model or Path(spec.model).is_absolute():
        return {}
    return {"model": f"{spec.model}@{model_folder(spec.model).name}"}


def _batches(specs: Sequence[ProbeSpec]) -> list[Batch]:
    """An export, or a project's own probe, gets a process to itself. Others share one for each workaround."""
    batches: dict[object, Batch] = {}
    for spec in specs:
        batches.setdefault(spec.id if spec.is_own or spec.id.export else spec.id.workaround, []).append(spec)
    return list(batches.values())


def _refuse_misuse(spec: ProbeSpec, log: Sequence[Event], *, has_ended_well: bool) -> None:
    for event in of_kind(log, "misuse"):
        raise BadInput(f"the probe {spec.id}: {event.error}")
    has_tests = of_kind(log, "test", "failure") or evidence.collected(log, "deselected")
    if has_ended_well and not has_tests:
        raise BadInput(f"the probe {spec.id} has no tests: pytest found none in {spec.test}")


def _tail(output: str) -> str:
    return "\n".join(shorten(line, 300) for line in output.splitlines()[-_TAIL_LINES:])
