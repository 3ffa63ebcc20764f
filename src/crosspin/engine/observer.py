"""The host's end of `crosspin.cell.observer`: what it is to watch, and what it saw."""

import contextlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from crosspin.engine.environments.model import Installation
from crosspin.probes.literals import CELL_SIDE
from crosspin.utils.cache import cache_folder

Facts = Mapping[str, list[list[str]]]  # by kind, the texts of each; a kind that was not logged has none


class Observer:
    def __init__(self, work: Path, run_folder: Path) -> None:
        self._package, self.settings = work / "observer" / "_crosspin", work / "observer.json"
        self.log = run_folder / "observed.jsonl"
        # A Python without the observer leaves the bytecode of all that it imports here, by the source's path.
        self.traces = run_folder / "traces"
        shutil.copytree(CELL_SIDE / "observer", self._package, ignore=shutil.ignore_patterns("__pycache__"))

    @property
    def start_line(self) -> str:
        """The line for a `.pth` file. It does nothing once the run is over, as in the environment that tox keeps."""
        folder, settings = ascii(str(self._package.parent)), ascii(str(self.settings))
        steps = [
            "setattr(sys, 'pycache_prefix', None)",
            "setattr(sys, 'dont_write_bytecode', True)",
            f"sys.path.append({folder})",
            f"__import__('_crosspin').start({settings})",
            f"sys.path.remove({folder})",
        ]
        return (
            f"import os, sys; '_crosspin' not in sys.modules and os.path.exists({settings}) and [{', '.join(steps)}]\n"
        )

    def configure_for_warming(self, installation: Installation, *, with_footprint: bool) -> None:
        parts = {"bytecode": self._bytecode(installation, Path), "offline": {}}
        self._write(str(self.log), parts | ({"footprint": {}} if with_footprint else {}), ())

    def configure(
        self,
        installation: Installation,
        inside: Callable[[Path], Path],
        parts: Mapping[str, Any],
        workarounds: Sequence[Path],
    ) -> None:
        """Set what each Python of the next run does. `parts` are modules of the observer, with their options."""
        self._write(str(self.log), {"bytecode": self._bytecode(installation, inside), **parts}, workarounds)

    def facts(self) -> Facts:
        facts = defaultdict(list)
        for line in self.log.read_bytes().splitlines() if self.log.exists() else ():
            with contextlib.suppress(msgspec.DecodeError):  # cut off by a crash
                kind, *texts = msgspec.json.decode(line, type=list[str])
                facts[kind].append(texts)
        return facts

    def _bytecode(self, installation: Installation, inside: Callable[[Path], Path]) -> dict[str, object]:
        sites = [place for site in map(Path, installation.interpreter.sites) for place in {site, inside(site)}]
        own = [module for package in installation.own_packages for module in installation.modules_of(package)]
        return {
            "folder": str(cache_folder("bytecode")),
            "shared": [f"{folder}/" for folder in (*sites, self._package, self._package.parents[1] / "side")],
            "private": [f"{site}/{module}{end}" for site in sites for module in own for end in ("/", ".py")],
        }

    def _write(self, log: str, parts: Mapping[str, Any], workarounds: Sequence[Path]) -> None:
        settings = {"log": log, "parts": parts, "workarounds": list(map(str, workarounds))}
        self.settings.write_text(json.dumps(settings), encoding="ascii")
