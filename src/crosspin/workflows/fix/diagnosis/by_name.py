"""Leads from a missing name: the nearest release that has it, and the nearest that no longer asks for it."""

import contextlib
import difflib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.locking.uv import NotInstallable
from crosspin.probes.libraries import libraries
from crosspin.search.bisection import first_where
from crosspin.workflows.fix.diagnosis import names
from crosspin.workflows.fix.diagnosis.names import MissingName
from crosspin.workflows.fix.diagnosis.suspects import Owners, Suspect
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import Direction, Lead


class NameLookup:
    def __init__(self, missing: MissingName, found: Sequence[Suspect], owners: Owners, timeline: Timeline) -> None:
        self._missing, self._owners, self._timeline = missing, owners, timeline
        self._suspects = [each.package for each in found]
        file = missing.asker.installed_file if missing.asker else None
        self.asker = owners.of_file(file) if file else None
        self.provider = self._find_provider()

    def leads(self) -> Iterator[Lead | None]:
        missing, provider, asker, timeline = self._missing, self.provider, self.asker, self._timeline
        if provider and provider not in timeline.versions:
            yield self._addition(provider)
            directions = [Direction.FORWARD, Direction.BACK]
        else:
            directions = [Direction.BACK, Direction.FORWARD]
            if provider and asker and timeline.date(provider) < timeline.date(asker):
                directions.reverse()
        if provider and provider in timeline.versions:
            has = self._nearest(provider, directions, lambda tree: names.provides(tree, missing))
            if has:
                yield replace(
                    has, ruled_out=has.guesses[0], exact=True, weight=1, why=f"the nearest release that has {missing}"
                )
                directions = sorted(directions, key=lambda each: each is not has.direction)
        if asker and asker != provider:
            lacks = self._nearest(asker, directions[::-1], lambda tree: not names.asks_for(tree, missing))
            if lacks:
                yield replace(lacks, exact=True, weight=0.9, why=f"the nearest release that does not ask for {missing}")

    def is_misspelt(self) -> bool:
        """Whether the user's own code asks for a name that no release has, as far as a sample of them shows."""
        missing, provider = self._missing, self.provider
        if not (missing.asker and missing.asker.is_users):
            return False
        if missing.is_module and not missing.module:
            return provider is None
        if provider is None:
            return not any(self._installed_mentions(each) for each in self._suspects)
        if not self._timeline.releases.is_small(provider) or self._installed_mentions(provider):
            return False
        return self._nearest(provider, list(Direction), lambda tree: names.mentions(tree, missing.name)) is None

    def _installed_mentions(self, name: str) -> bool:
        package = self._owners.environment.packages[name]
        return any(names.mentions(package.metadata.parent / file, self._missing.name) for file in package.files)

    def _find_provider(self) -> str | None:
        missing, packages = self._missing, self._owners.environment.packages
        if missing.top_level:
            return self._owners.of_module(missing.module or missing.name) or self._absent_provider(missing.top_level)
        for package in (packages[name] for name in self._suspects):
            files = (package.metadata.parent / file for file in package.files if file.endswith(".py"))
            if names.defines(files, missing.owner):
                return package.name
        return None

    def _absent_provider(self, module: str) -> str | None:
        """A name that is nearly a known module's is a typo, and whoever has it on the index is not to be run."""
        if module in libraries().providers:
            return libraries().providers[module]
        at_hand = {*sys.stdlib_module_names, *(name.replace("-", "_") for name in self._timeline.versions)}
        is_users = bool(self._missing.asker and self._missing.asker.is_users)
        if module in sys.stdlib_module_names or (is_users and _is_near(module, at_hand)):
            return None
        package = canonicalize_name(module)
        return package if package in self._timeline.versions or self._timeline.releases.of(package) else None

    def _addition(self, package: str) -> Lead | None:
        timeline, forward = self._timeline, Direction.FORWARD
        then = timeline.current_at(package, forward, timeline.date(self.asker)) if self.asker else None
        lead = timeline.lead(package, forward, [0, then], 1, f"{self._missing.top_level} is not installed")
        if lead and timeline.releases.is_small(package):
            with contextlib.suppress(NotInstallable), timeline.releases.unpacked(package, lead.releases[0]) as tree:
                if not any(tree.glob(f"{self._missing.top_level}*")) and package not in libraries().providers.values():
                    return None
        return lead

    def _nearest(self, package: str, directions: Sequence[Direction], test: Callable[[Path], bool]) -> Lead | None:
        """Nothing if the test cannot tell releases apart, as where the name is made at run time."""
        timeline = self._timeline
        if not timeline.releases.is_small(package):
            return None

        def holds(version: str) -> bool:
            try:
                with timeline.releases.unpacked(package, version) as tree:
                    return test(tree)
            except NotInstallable:  # it is not ruled out, and the search will pass over it
                return True

        installed = timeline.versions[package]
        if installed in timeline.releases.of(package) and holds(installed):
            return None
        for direction in directions:
            line = timeline.line(package, direction)
            if (place := first_where(line, holds)) is not None:
                return timeline.lead(package, direction, [place, 2 * place + 2], 1, "")
        return None


def _is_near(module: str, others: set[str]) -> bool:
    swapped = any(sorted(module) == sorted(other) for other in others if len(other) > 3 and other != module)
    return swapped or bool(difflib.get_close_matches(module, others - {module}, n=1, cutoff=0.8))
