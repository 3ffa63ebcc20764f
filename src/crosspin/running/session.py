"""Runs a cell's probes in as few pytest processes as their crashes allow."""

import json
import re
import shutil
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crosspin.cells.model import Cell, ProbeSpec
from crosspin.errors import BadInput
from crosspin.probes.ids import ProbeId
from crosspin.results.model import ProbeResult, Stage, Status
from crosspin.running import steps
from crosspin.running.events import Event, add_up, count, read_events, settled
from crosspin.running.launcher import Exit, Launcher
from crosspin.running.real_models import model_folder
from crosspin.running.watchdog import Watchdog
from crosspin.utils.cache import cache_folder
from crosspin.utils.text import scrub, shorten

_USAGE_ERROR = 4
_TAIL_LINES = 30
_ATTEMPTS = 3
_MIN_FREE_BYTES = 2**20
_ASKED_TO_STOP = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)


@dataclass(frozen=True)
class SessionOptions:
    reuse: bool = True
    pytest_arguments: Sequence[str] = ()
    verbose: bool = False


class Session:
    def __init__(self, cell: Cell, launcher: Launcher, folders: Sequence[Path], options: SessionOptions) -> None:
        """`folders` starts with the one to work in. Messages are cleared of all of them."""
        self._cell, self._launcher, self._options = cell, launcher, options
        self._work = folders[0]
        self._private = [launcher.import_path, *folders]
        self._results: dict[ProbeId, ProbeResult] = {}
        self._attempts: dict[ProbeId, int] = {}
        self.partial = False

    def run(self) -> tuple[ProbeResult, ...]:
        batches = [list(self._cell.probes)]
        while batches:
            with tempfile.TemporaryDirectory(dir=self._work, ignore_cleanup_errors=True) as folder:
                batches = [*filter(None, self._run_batch(batches[0], Path(folder))), *batches[1:]]
        if not self._results:
            raise BadInput(f"{self._cell.name}: the pytest arguments ran no probe, so nothing was tested")
        return tuple(self._results[spec.id] for spec in self._cell.probes if spec.id in self._results)

    def _run_batch(self, specs: list[ProbeSpec], folder: Path) -> list[list[ProbeSpec]]:
        """Returns the batches that are still to run."""
        watchdog = Watchdog({folder / str(spec.id): spec.timeout for spec in specs}, self._cell.memory_gb)
        variables = {"CROSSPIN_JOB": str(self._write_job(specs, folder))}
        if all(spec.builtin for spec in specs):
            variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        echo = self._options.verbose or bool(self._options.pytest_arguments)
        arguments = self._arguments(specs, folder)
        ended = self._launcher.run(arguments, folder, variables, echo=echo, must_stop=watchdog.must_stop)
        logs = {spec.id: read_events(folder / str(spec.id)) for spec in specs}
        started = [spec for spec in specs if count(logs[spec.id], "begin") or count(logs[spec.id], "failure")]
        unfinished = [spec for spec in started if count(logs[spec.id], "begin") > count(logs[spec.id], "end")]
        collected = any(count(log, "collected") for log in logs.values())

        if not started and not collected:
            if ended.returncode == _USAGE_ERROR and self._options.pytest_arguments and "conftest" not in ended.output:
                raise BadInput(f"pytest refused its arguments: {self._last_error(ended)}")
            started = unfinished = specs
        if len(unfinished) > 1:  # only a process of its own shows which probe is to blame
            finished = [spec for spec in started if spec not in unfinished]
            again = [spec for spec in finished if not self._finish(spec, logs[spec.id], folder, None)]
            return [*([spec] for spec in unfinished), again + [spec for spec in specs if spec not in started]]

        again = []
        for spec in specs:
            selected = self._count_selected(spec, logs[spec.id])
            if spec in started:
                death = self._death(logs[spec.id], ended, watchdog) if spec in unfinished else None
                if not self._finish(spec, logs[spec.id], folder, death):
                    again.append(spec)
            elif selected and (unfinished or any(count(log, "restart") for log in logs.values())):
                again.append(spec)
            elif selected and self._options.pytest_arguments:  # such as -x
                self.partial = True
            elif selected:
                self._give_up(spec, f"pytest stopped before this probe: {self._last_error(ended)}")
        return [again]

    def _count_selected(self, spec: ProbeSpec, log: list[Event]) -> float:
        figures = next((event.figures for event in log if event.event == "collected"), {"found": 1, "selected": 1})
        if not figures["found"] and not count(log, "failure"):
            raise BadInput(f"the probe {spec.id} has no tests: pytest found none in {spec.test}")
        self.partial |= figures["selected"] != figures["found"]
        return figures["selected"] or 0

    def _finish(self, spec: ProbeSpec, log: list[Event], folder: Path, death: tuple[Event, Exit] | None) -> bool:
        """Record the probe's result. False if the step that it meant to reuse is gone."""
        events = settled(
            [*log, *([death[0]] if death else [])], [folder / str(spec.id) / "files", folder, *self._private]
        )
        at = next((n for n, event in enumerate(events) if event.event in ("once", "reuse")), None)
        step = None
        if at is not None and events[at].event == "once":
            steps.save_step(events[at].name, steps.Step(self._cell.name, events[at + 1 :]))
        elif at is not None:
            if (step := steps.load_step(events[at].name)) is None:
                self._attempts[spec.id] = self._attempts.get(spec.id, 0) + 1
                if self._attempts[spec.id] < _ATTEMPTS:
                    return False
                self._give_up(spec, "Its converted model could not be measured or read from the cache.")
                return True
            events = [*events[: at + 1], *step.events, *(event for event in events[at:] if event.event == "failure")]
        result = replace(
            add_up(spec, events),
            step=events[at].name if at is not None else "",
            reused_from=step.cell if step else None,
            duration=round(sum(event.figures.get("seconds") or 0 for event in log if event.event == "end"), 2),
        )
        if death:
            killed_by = _signal_name(death[1].returncode) if result.status == "crash" else None
            result = replace(result, signal=killed_by, output=self._tail(death[1]))
        if spec.model and not Path(spec.model).is_absolute():
            result = replace(result, facts=result.facts | {"model": f"{spec.model}@{model_folder(spec.model).name}"})
        self._results[spec.id] = result
        return True

    def _give_up(self, spec: ProbeSpec, reason: str) -> None:
        self._results[spec.id] = add_up(spec, [Event(event="failure", stage="import", status="unknown", error=reason)])

    def _death(self, log: list[Event], ended: Exit, watchdog: Watchdog) -> tuple[Event, Exit]:
        has_begun = bool(count(log, "begin"))
        stage: Stage = log[-1].stage if has_begun else "import"
        status: Status = "crash"
        if shutil.disk_usage(self._work).free < _MIN_FREE_BYTES or "No space left on device" in ended.output:
            status, error = "unknown", "The disk is full."
        elif watchdog.verdict:
            status, error = watchdog.verdict
        elif ended.returncode in _ASKED_TO_STOP:
            status, error = "unknown", f"The probe was stopped from outside ({_signal_name(ended.returncode)})."
        elif ended.returncode < 0:
            error = f"{_signal_name(ended.returncode)}: {self._last_error(ended)}".rstrip(": ")
        elif has_begun:
            error = f"The process ended in mid-probe, with status {ended.returncode}. {self._last_error(ended)}"
        else:
            status = "error" if "while loading conftest" in ended.output else "unknown"
            error = f"pytest did not start: {self._last_error(ended)}"
        return Event(event="failure", stage=stage, status=status, error=error), ended

    def _tail(self, ended: Exit) -> str:
        lines = scrub(ended.output, self._private).splitlines()[-_TAIL_LINES:]
        return "\n".join(shorten(line, 300) for line in lines)

    def _last_error(self, ended: Exit) -> str:
        lines = [line for line in scrub(ended.output, self._private).splitlines() if "error" in line.lower()]
        return shorten(re.sub(r"^.*?(?=\berror: )|^E +", "", lines[-1], count=1), 300) if lines else ""

    def _write_job(self, specs: Sequence[ProbeSpec], folder: Path) -> Path:
        tasks = [
            {
                "id": str(spec.id),
                "test": self._test(spec),
                "folder": str(folder / str(spec.id)),
                "model": str(model_folder(spec.model)) if spec.model else None,
                "options": spec.options,
                "salt": steps.salt(self._cell.request, spec),
            }
            for spec in specs
        ]
        job = folder / "job.json"
        reuse = str(cache_folder("steps")) if self._options.reuse else None
        job.write_text(json.dumps({"tasks": tasks, "reuse": reuse}), encoding="utf-8")
        return job

    def _test(self, spec: ProbeSpec) -> str:
        return str(self._launcher.cell_side / spec.test) if spec.builtin else spec.test

    def _arguments(self, specs: Sequence[ProbeSpec], folder: Path) -> list[str]:
        # An empty configuration: the project's own `addopts` may need plugins that no cell has.
        (folder / "pytest.ini").write_text("[pytest]\n", encoding="utf-8")
        only_builtin = all(spec.builtin for spec in specs)
        root = self._launcher.cell_side if only_builtin else self._cell.root
        extra = self._options.pytest_arguments
        return [
            *(
                "-c",
                str(folder / "pytest.ini"),
                f"--rootdir={root}",
                f"--confcutdir={root}",
                f"--basetemp={folder}/tmp",
            ),
            *("-p", "crosspin.cell.plugin", "-p", "no:cacheprovider", "-p", "no:faulthandler"),
            *(("-p", "xdist.plugin") if extra and only_builtin else ()),
            # That plugin only warns, and collects garbage several times at exit. A project's tests may rely on it.
            *(("-p", "no:unraisableexception") if only_builtin else ()),
            # Uncaptured, a library's last words before a segfault still reach the host.
            *("--capture=no", "--continue-on-collection-errors", "--disable-warnings", "-q"),
            "--tb=short" if extra or self._options.verbose else "--tb=no",
            *dict.fromkeys(self._test(spec).partition("::")[0] for spec in specs),
            *extra,
        ]


def _signal_name(returncode: int) -> str | None:
    return next((each.name for each in signal.Signals if each == -returncode), None)
