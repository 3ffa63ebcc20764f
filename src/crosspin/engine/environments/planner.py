"""Works out which packages have to move with a change, keeping all others as the user has them."""

import contextlib
import shutil
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.locking.model import Request, Unresolved
from crosspin.locking.proof import explain, is_outage
from crosspin.locking.uv import NoSolution
from crosspin.utils.cutoffs import instant, now
from crosspin.utils.platforms import current_platform

SOON_AFTER = timedelta(days=30)


class _Change(msgspec.Struct):
    name: str
    version: str
    action: str


class _Plan(msgspec.Struct):
    changes: list[_Change]


class Planner:
    """Plans changes by asking uv for a dry run in an environment that has only the metadata of the user's packages."""

    def __init__(
        self,
        environment: UserEnvironment,
        releases: InstallableReleases,
        kept: Collection[str],
        work: Path,
        constraints: Collection[str] = (),
    ) -> None:
        self._packages, self.releases, self._uv, self._folder = environment.packages, releases, releases.uv, work
        self._python = environment.interpreter.minor
        self.kept = {*kept, *(name for name, package in self._packages.items() if package.fixed_because)}
        self._uv("venv", "--no-project", f"--python={environment.interpreter.executable}", str(work))
        site = work / environment.interpreter.site_in_venv
        for package in self._packages.values():
            info = site / f"{package.name.replace('-', '_')}-{package.version}.dist-info"
            info.mkdir()
            requires = [f"Requires-Dist: {each}" for each in package.requires if not each.url]
            lines = ["Metadata-Version: 2.1", f"Name: {package.name}", f"Version: {package.version}", *requires]
            (info / "METADATA").write_text("\n".join([*lines, ""]), encoding="utf-8")
            if (package.metadata / "METADATA").is_file() and not package.fixed_because:
                shutil.copyfile(package.metadata / "METADATA", info / "METADATA")  # it has the extras too
            (info / "RECORD").touch()
        pins = [f"{name}=={self._packages[name].version}" for name in self.kept if name in self._packages]
        (work / "kept.txt").write_text("\n".join([*pins, *constraints]), encoding="utf-8")

    def changes(self, asked: Mapping[str, str], also: Collection[str] = ()) -> dict[str, str] | None:
        """Plan the changes that give these versions and meet `also`. None if they do not resolve.

        A package that has to move gets a release of the same time, where one fits, since a much later one may not work.
        """
        dates = [self.releases.date(name, version) for name, version in asked.items()]
        if dates and all(dates):
            cutoff = instant(datetime.fromisoformat(max(dates)) + SOON_AFTER)
            with contextlib.suppress(NoSolution):
                return self._consistent(asked, also, [f"--exclude-newer={cutoff}"])
        try:
            return self._consistent(asked, also, [])
        except NoSolution as error:
            if is_outage(error.output):  # under a cutoff, uv says the same of a later package
                raise
            return None

    def changes_today(
        self, asked: Mapping[str, str], also: Collection[str] = (), from_source: Collection[str] = ()
    ) -> dict[str, str] | Unresolved:
        """Plan the same, but give a package that has to move its newest release, as the user's installer would."""
        try:
            return self._consistent(asked, also, [f"--no-binary={package}" for package in from_source])
        except NoSolution as error:
            request = Request(python=self._python, platform=current_platform(), cutoff=now(), pins=_pins(asked))
            return explain(error.output, request)

    def _consistent(self, asked: Mapping[str, str], also: Collection[str], options: list[str]) -> dict[str, str]:
        """An installer looks only at what the named packages need, so their users are added until none breaks."""
        named = set(also)
        while True:
            changes = self._dry_run([*_pins(asked), *sorted(named)], options)
            broken = {name for name in self._packages.keys() - changes.keys() - named if self._is_broken(name, changes)}
            if not broken:
                return changes
            named |= broken

    def _is_broken(self, name: str, changes: Mapping[str, str]) -> bool:
        return any(
            each.name in changes and not each.specifier.contains(changes[each.name], prereleases=True)
            for each in self._packages[name].requires
        )

    def _dry_run(self, requirements: list[str], options: list[str]) -> dict[str, str]:
        if not requirements:
            return {}
        answer = self._uv(
            *("pip", "install", "--dry-run", "--output-format=json", "--only-binary=:all:", "--no-sources"),
            *(f"--python={self._folder}", f"--constraints={self._folder / 'kept.txt'}", *options, *requirements),
        )
        plan = msgspec.json.decode(answer, type=_Plan)
        return {change.name: change.version for change in plan.changes if change.action == "installed"}


def _pins(versions: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(f"{name}=={version}" for name, version in versions.items())
