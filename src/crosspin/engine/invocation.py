"""One process of a cell, in its sandbox: a command, or pytest with some probes."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crosspin.engine import steps
from crosspin.engine.command_watch import CommandWatch
from crosspin.engine.environments.model import Installation
from crosspin.engine.judge.events import Event, read_events
from crosspin.engine.judge.evidence import Exit
from crosspin.engine.launcher import CAN_FORK_WARM, Launcher
from crosspin.engine.pytest_arguments import PLUGIN, pytest_arguments
from crosspin.engine.real_models import model_folder
from crosspin.engine.reuse import may_be_reused
from crosspin.engine.sandbox import SandboxOptions
from crosspin.engine.sandbox.model import Run, Sandbox
from crosspin.engine.sandbox.models import keep_models
from crosspin.engine.scans import Scans
from crosspin.engine.server import server_variables
from crosspin.engine.variables import isolated_variables, matrix_variables, users_variables
from crosspin.engine.watchdog import Watchdog
from crosspin.errors import Unavailable
from crosspin.probes.catalogue import workaround_files
from crosspin.probes.ids import ProbeId
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.utils.cache import cache_folder
from crosspin.utils.files import remove_tree
from crosspin.utils.progress import Progress, silent
from crosspin.utils.text import printable


@dataclass(frozen=True)
class SessionOptions:
    reuse: bool = True
    pytest_arguments: Sequence[str] = ()
    verbose: bool = False
    logs: Path | None = None  # where to keep the output of probes that do not pass
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)
    progress: Progress = silent  # for a command that is watched


@dataclass(frozen=True)
class Setting:
    """All that the processes of one cell share."""

    cell: Cell
    installation: Installation
    launcher: Launcher
    sandbox: Sandbox
    options: SessionOptions
    under_test: Mapping[str, str]  # the versions that the cell is about

    @property
    def reuses_results(self) -> bool:
        """Whoever passes arguments to pytest, or asks for its output, wants to see it run."""
        options = self.options
        return options.reuse and not (options.pytest_arguments or options.verbose or self.installation.added)


class Invocation:
    def __init__(self, setting: Setting, specs: Sequence[ProbeSpec]) -> None:
        """`specs` is one of a project's own probes, or built-in ones. The last run's files are thrown away."""
        self._setting, self._specs, first = setting, specs, specs[0]
        launcher, interpreter = setting.launcher, setting.installation.interpreter
        launcher.clear()
        self.folder, self.began, self.output = launcher.run_folder, time.time(), launcher.work / "output.log"
        variables = isolated_variables(interpreter, self.folder) if first.isolated else users_variables(interpreter)
        if first.is_own:
            variables |= matrix_variables(first, setting.cell.root)
            variables["PYTHONPYCACHEPREFIX"] = str(launcher.observer.traces)
        if first.watch:
            variables |= server_variables(first.options["command"])
        self._run = Run(
            installation=setting.installation,
            root=setting.cell.root if first.is_own else None,
            variables=variables,
            writable=[self.folder, cache_folder("bytecode"), *setting.options.sandbox.allow_write],
            temporary=self.folder / "tmp",
            log=str(launcher.observer.log),
            outputs=first.options["outputs"] if first.options.get("cwd") else "",
            writes_little=first.builtin,
        )
        self.view = setting.sandbox.prepare(self._run, launcher.layer)
        self._scans = Scans(self.folder / "scans", from_pattern=first.is_command, is_hidden=self.view.is_hidden)
        self._cwd = self.folder / "cwd"
        self._cwd.mkdir()
        if self._run.root and (not first.is_command or first.options["cwd"]):
            self._cwd = self.view.inside(self._run.root)

    def folder_of(self, id: ProbeId) -> Path:
        return self.folder / "probes" / str(id).replace(":", "_")

    def run(self, without: Sequence[str] = ()) -> Exit:
        """Run it to its end. `without` are options to leave out of the project's `addopts`."""
        setting, first, refusal = self._setting, self._specs[0], self.folder / "refusal"
        workarounds = [workaround_files()[name] for name in first.id.workarounds] if first.is_command else []
        setting.launcher.observer.configure(setting.installation, self.view.inside, self._observed(), workarounds)
        observer, progress = setting.launcher.observer, setting.options.progress
        watch = CommandWatch(setting.cell.name, first, self.output, observer, progress) if first.watch else None
        timeouts = {self.folder_of(spec.id): spec.timeout for spec in self._specs}
        watchdog = Watchdog(timeouts, setting.cell.memory_gb, watch)
        request = {
            "sandbox": self.view.plan,
            "folder": str(self._cwd),
            "refusal": str(refusal),
            "log": str(self.output),
            "echo": setting.options.verbose or bool(setting.options.pytest_arguments),
            **({"command": self._command(first)} if first.is_command else {"pytest": self._pytest(without)}),
        }
        returncode, output = setting.launcher.run(request, serve=self._scans.serve, must_stop=watchdog.must_stop)
        if refusal.exists():
            raise Unavailable(f"The sandbox could not be set up: {refusal.read_text(encoding='utf-8')}.")
        self.facts = setting.launcher.observer.facts()
        if self.view.written and not first.isolated:
            moved = {Path(os.path.realpath(self.view.outside(path))) for (path,) in self.facts["moved"]}
            keep_models(self.view.written, self._run.variables, moved)
        self._clear_shared_memory()
        return Exit(returncode, printable(self.view.outside(output)), watchdog.verdict)

    def log(self, id: ProbeId) -> list[Event]:
        return self._scans.expand(read_events(self.folder_of(id)))

    def refused_writes(self, text: str, *, passed: bool) -> list[str]:
        """Name the writes that failed only because of the sandbox.

        A pass stands although a new file, such as a cache, was refused. It may rest on an old file that had to go.
        """
        denied = [path for kind in ("undone", *(() if passed else ("denied",))) for (path,) in self.facts[kind]]
        return self._setting.sandbox.refused(self._run, "" if passed else text, denied, self._cwd)

    def _observed(self) -> dict[str, Any]:
        installation, first = self._setting.installation, self._specs[0]
        parts: dict[str, Any] = {"offline": {}} if first.isolated else {}
        parts |= {"footprint": {}} if self._setting.reuses_results and may_be_reused(first) else {}
        if self._run.root:
            packages = self._setting.under_test
            modules = {module: package for package in packages for module in installation.modules_of(package)}
            parts |= {"versions": {"packages": modules}, "reads": {"root": str(self.view.inside(self._run.root))}}
        parts |= ({"runners": {}, "exceptions": {}} if first.is_command else {}) | self.view.observer
        if (watch := first.watch) and self._run.root:
            goal = watch.goal and (str(self.view.inside(self._run.root / watch.goal[0])), watch.goal[1])
            parts |= {"stacks": {}, "imports": {}} | ({"tracer": {"goal": goal}} if goal or watch.calls else {})
        return parts

    def _clear_shared_memory(self) -> None:
        """Remove what the run made in the one folder that Landlock must leave open."""
        for entry in (Path(name) for (name,) in self.facts["shared"]):
            if entry.is_dir() and not entry.is_symlink():
                remove_tree(entry)
            else:
                entry.unlink(missing_ok=True)

    def _command(self, spec: ProbeSpec) -> dict[str, object]:
        places = {"{root}": spec.options["root"], "{model}": str(model_folder(spec.model)) if spec.model else ""}
        words = list(spec.options["command"])
        for placeholder, place in places.items() if spec.options["root"] else ():
            words = [word.replace(placeholder, place) for word in words]
        self.folder_of(spec.id).mkdir(parents=True)
        return {
            "words": [self.view.word(word) for word in words],
            "variables": dict(self.view.variables) | {"PWD": str(self._cwd)},
            "outputs": spec.options["outputs"],
            "events": str(self.folder_of(spec.id) / "events.jsonl"),
            "scan_requests": str(self._scans.folder),
            "discarded": self.view.discarded,
            "real": [str(path) for path in self._run.writable],
        }

    def _pytest(self, without: Sequence[str]) -> dict[str, object]:
        setting, first = self._setting, self._specs[0]
        launcher, root = setting.launcher, self.view.inside(self._run.root) if self._run.root else None
        tests = [self._test(spec) for spec in self._specs]
        job = {
            "tasks": [self._task(spec, test) for spec, test in zip(self._specs, tests, strict=True)],
            "reuse": str(cache_folder("steps")) if setting.options.reuse else None,
            "scan_requests": str(self._scans.folder),
            "import_path": [str(root)] if root else [],
            "stop_after_failed_import": len(self._specs) > 1,
            "fork": CAN_FORK_WARM and setting.reuses_results,
        }
        (self.folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
        import_path = os.pathsep.join(filter(None, [str(launcher.import_path), self.view.variables.get("PYTHONPATH")]))
        variables = {"CROSSPIN_JOB": str(self.folder / "job.json"), "PYTHONPATH": import_path}
        if first.builtin:  # for `-p`, pytest would read the entry points of every package
            variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": PLUGIN}
        extra, verbose = setting.options.pytest_arguments, setting.options.verbose
        options = pytest_arguments(first, root or launcher.cell_side, self.folder, without, extra, verbose=verbose)
        return {
            "python": str(self.view.inside(setting.installation.interpreter.executable)),
            "arguments": [*options, *tests, *map(self.view.word, extra)],
            "variables": dict(self.view.variables) | variables,
            "observer": str(launcher.observer.settings),
            "warm": self.view.may_be_warm and not (first.set_env or first.pass_env),  # an import may read them
            "finalize": not first.builtin,
        }

    def _task(self, spec: ProbeSpec, test: str) -> dict[str, object]:
        model = model_folder(spec.model) if spec.model else None
        return {
            "id": str(spec.id),
            "test": test,
            "folder": str(self.folder_of(spec.id)),
            "model": str(model) if model else None,
            "options": spec.options,
            "own": spec.is_own,
            "salt": steps.salt(self._setting.cell, spec, model.name if model else None),
        }

    def _test(self, spec: ProbeSpec) -> str:
        return str(self._setting.launcher.cell_side / spec.test if spec.builtin else self.view.inside(spec.test))
