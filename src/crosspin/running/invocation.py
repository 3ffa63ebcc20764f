"""One pytest process of a cell: its job file, its arguments, and what it left behind."""

import json
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.cells.model import Cell, ProbeSpec
from crosspin.probes.ids import ProbeId
from crosspin.running import steps
from crosspin.running.events import Event, read_events
from crosspin.running.evidence import Exit, refused_arguments
from crosspin.running.launcher import Launcher
from crosspin.running.project_links import link_project
from crosspin.running.real_models import model_folder
from crosspin.running.scans import Scans
from crosspin.running.watchdog import Watchdog
from crosspin.utils.cache import cache_folder

# No built-in probe needs these, and setting them up is a fifth of pytest's start, which a cell pays several times.
_UNUSED_PLUGINS = (
    *("debugging", "doctest", "junitxml", "legacypath", "monkeypatch", "pastebin"),
    *("recwarn", "setuponly", "setupplan", "stepwise", "subtests", "unittest"),
)


@dataclass(frozen=True)
class SessionOptions:
    reuse: bool = True
    pytest_arguments: Sequence[str] = ()
    verbose: bool = False
    logs: Path | None = None  # where to keep the output of probes that do not pass


class Invocation:
    def __init__(
        self, cell: Cell, specs: Sequence[ProbeSpec], launcher: Launcher, options: SessionOptions, folder: Path
    ) -> None:
        """`specs` is one of a project's own probes, or built-in ones. `folder` is empty."""
        self._cell, self._specs, self._launcher, self._options = cell, specs, launcher, options
        self.folder, self.reads, self.began = folder, folder / "reads.jsonl", time.time()
        self.output = folder / "output.log"
        self._scans = Scans(folder / "scans", from_pattern="command" in specs[0].options)

    def folder_of(self, id: ProbeId) -> Path:
        return self.folder / "probes" / str(id).replace(":", "_")

    def run(self, without: Sequence[str] = ()) -> Exit:
        """`without` are options to leave out of the project's `addopts`."""
        first, cwd = self._specs[0], self.folder / "cwd"
        cwd.mkdir()
        if self._cell.root and (not first.builtin or first.options.get("cwd")):
            link_project(self._cell.root, cwd, str(first.options.get("outputs", "")))
        variables = {"CROSSPIN_JOB": str(self._write_job())}
        if first.builtin:
            variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        if first.is_own:
            variables["CROSSPIN_READS"] = str(self.reads)
        watchdog = Watchdog({self.folder_of(spec.id): spec.timeout for spec in self._specs}, self._cell.memory_gb)
        returncode, output = self._launcher.run(
            {
                "arguments": self._arguments(without),
                "folder": str(cwd),
                "environment": variables,
                "log": str(self.output),
                "echo": self._options.verbose or bool(self._options.pytest_arguments),
                "finalize": not first.builtin,
            },
            serve=self._scans.serve,
            must_stop=watchdog.must_stop,
        )
        return Exit(returncode, output, watchdog.verdict)

    def log(self, id: ProbeId) -> list[Event]:
        return self._scans.expand(read_events(self.folder_of(id)))

    def _write_job(self) -> Path:
        job = {
            "tasks": [self._task(spec) for spec in self._specs],
            "reuse": str(cache_folder("steps")) if self._options.reuse else None,
            "scan_requests": str(self._scans.folder),
            "import_path": [] if self._specs[0].builtin else [str(self._cell.root)],
        }
        path = self.folder / "job.json"
        path.write_text(json.dumps(job), encoding="utf-8")
        return path

    def _task(self, spec: ProbeSpec) -> dict[str, object]:
        model = model_folder(spec.model) if spec.model else None
        return {
            "id": str(spec.id),
            "test": self._test(spec),
            "folder": str(self.folder_of(spec.id)),
            "model": str(model) if model else None,
            "options": spec.options,
            "own": spec.is_own,
            "salt": steps.salt(self._cell, spec, model.name if model else None),
        }

    def _test(self, spec: ProbeSpec) -> str:
        return str(self._launcher.cell_side / spec.test) if spec.builtin else spec.test

    def _arguments(self, without: Sequence[str]) -> list[str]:
        first, extra = self._specs[0], self._options.pytest_arguments
        root = self._launcher.cell_side if first.builtin else self._cell.root
        arguments = [
            *self._configuration(without),
            *(f"--rootdir={root}", f"--confcutdir={root}", f"--basetemp={self.folder}/tmp"),
            *("-p", "crosspin.cell.plugin"),
            # Uncaptured, a library's last words before a segfault still reach the host.
            *("--capture=no", "--continue-on-collection-errors", "--disable-warnings", "-q"),
        ]
        if not (first.pytest_config and any(key.startswith("faulthandler") for key in first.pytest_config.settings)):
            arguments += ["-p", "no:faulthandler"]  # its stack would bury those last words
        if first.builtin:
            # `unraisableexception` only warns, and collects garbage several times at exit.
            arguments += ["-p", "no:cacheprovider", "-p", "no:unraisableexception"]
            arguments += ["-p", "xdist.plugin"] if extra else [f"-pno:{name}" for name in _UNUSED_PLUGINS]
        else:
            arguments += ["-o", f"cache_dir={self.folder}/cache"]
        is_read = extra or self._options.verbose or not first.builtin  # formatting a traceback takes time
        return [*arguments, "--tb=short" if is_read else "--tb=no", *map(self._test, self._specs), *extra]

    def _configuration(self, without: Sequence[str]) -> list[str]:
        config = self._specs[0].pytest_config
        if config is None:  # or pytest would look above the project
            (self.folder / "pytest.ini").write_text("[pytest]\n", encoding="utf-8")
            return ["-c", str(self.folder / "pytest.ini")]
        override = ["-o", f"addopts={shlex.join(_leave_out(config.addopts, without))}"] if without else []
        return ["-c", f"{self._cell.root}/{config.path}", *override]


def unknown_options(spec: ProbeSpec, ended: Exit) -> list[str]:
    """The options of the project's `addopts` that pytest refused, as those of a plugin that the cell lacks."""
    refused = refused_arguments(ended.output)
    addopts = spec.pytest_config.addopts if spec.pytest_config else []
    return [word for word in addopts if word.startswith("-") and f" {word} " in f" {refused} "]


def _leave_out(words: Sequence[str], options: Sequence[str]) -> list[str]:
    """Each option goes with its value, if that is a word of its own."""
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = before in options and "=" not in before and not word.startswith("-")
        if word not in options and not is_value:
            kept.append(word)
    return kept
