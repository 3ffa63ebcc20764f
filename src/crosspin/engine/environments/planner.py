"""Works out which packages have to move with a change, keeping all others as the user has them."""

import shutil
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from crosspin.engine.environments.builds import Builds, never_built
from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.locking.model import Request, Unresolved
from crosspin.locking.proof import explain, is_outage, lacks_a_package, lacks_a_wheel
from crosspin.locking.uv import NoSolution, NotInstallable, TooSlow
from crosspin.utils.cutoffs import instant, now
from crosspin.utils.platforms import current_platform
from crosspin.utils.requirements import package_of

SOON_AFTER = timedelta(days=30)
_PLAN_SECONDS = 60  # a resolver that takes longer is going through old releases one by one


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
        builds: Builds,
        kept: Collection[str],
        work: Path,
        constraints: Collection[str] = (),
        *,
        may_remove: bool = False,
    ) -> None:
        self._may_remove = may_remove
        self._packages, self.releases, self._builds, self._folder = environment.packages, releases, builds, work
        self._uv = releases.index.uv
        self._python = environment.interpreter.minor
        self.kept = {*kept, *(name for name, package in self._packages.items() if package.fixed_because)}
        self.is_slow = False  # whether the last plan ran out of time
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
        One that is asked for with no version is removed, and one with its own version is installed again.
        """
        wanted = {name: version for name, version in asked.items() if version}
        planned = self._of_that_time(wanted, also)
        if isinstance(planned, Unresolved):
            return None
        again = {name: version for name, version in wanted.items() if name not in planned and len(wanted) < len(asked)}
        return planned | again | dict.fromkeys(asked.keys() - wanted.keys(), "")

    def changes_under(self, asked: Mapping[str, str], ceilings: Mapping[str, str]) -> dict[str, str] | None:
        """Plan the same, with other packages taken down to these releases, but for those that stand in the way."""
        while True:
            planned = self._plan(asked, [f"{name}<={version}" for name, version in ceilings.items()], [])
            if not isinstance(planned, Unresolved):
                return planned
            if ceilings.keys().isdisjoint(planned.packages):
                return None
            ceilings = {name: version for name, version in ceilings.items() if name not in planned.packages}

    def changes_today(self, asked: Mapping[str, str], also: Collection[str] = ()) -> dict[str, str] | Unresolved:
        """Plan the same, but give a package that has to move its newest release, as the user's installer would."""
        try:
            return self._consistent(asked, also, [])
        except NoSolution as error:
            return self._explained(error, asked)
        except (NotInstallable, TooSlow) as error:
            return Unresolved(status="unknown" if isinstance(error, TooSlow) else "untestable", reason=str(error))

    def _of_that_time(self, asked: Mapping[str, str], also: Collection[str]) -> dict[str, str] | Unresolved:
        dates = [self.releases.date(name, version) for name, version in asked.items()]
        if dates and all(dates):
            cutoff = instant(datetime.fromisoformat(max(dates)) + SOON_AFTER)
            planned = self._plan(asked, also, [f"--exclude-newer={cutoff}"])
            if self.is_slow or not isinstance(planned, Unresolved):
                return planned
        return self._plan(asked, also, [])

    def _plan(self, asked: Mapping[str, str], also: Collection[str], options: list[str]) -> dict[str, str] | Unresolved:
        """Raises NoSolution for an outage. Under a cutoff there is none, as uv says the same of a later package."""
        self.is_slow = False
        try:
            return self._consistent(asked, also, options)
        except NoSolution as error:
            known = next(iter([*asked, *map(package_of, also)]))
            is_true = options or not is_outage(error.output)
            if not (is_true or (lacks_a_package(error.output) and self.releases.index.is_answering(known))):
                raise
            return self._explained(error, asked, trusts_the_index=True)
        except (NotInstallable, TooSlow) as error:
            self.is_slow = isinstance(error, TooSlow)
            return Unresolved(status="untestable", reason=str(error))

    def _explained(self, error: NoSolution, asked: Mapping[str, str], *, trusts_the_index: bool = False) -> Unresolved:
        request = Request(python=self._python, platform=current_platform(), cutoff=now(), pins=_pins(asked))
        return explain(error.output, request, trusts_the_index=trusts_the_index)

    def _consistent(self, asked: Mapping[str, str], also: Collection[str], options: list[str]) -> dict[str, str]:
        """An installer looks only at what the named packages need, so their users are added until none breaks."""
        named, removed = set(also), set[str]()
        self._build(asked)
        while True:
            changes = self._dry_run([*_pins(asked), *sorted(named)], options)
            broken = {name for name in self._packages.keys() - changes.keys() - named if self._is_broken(name, changes)}
            removed |= {name for name in broken if self._may_remove and self._is_left_over(name, changes)}
            if broken <= removed:
                return changes | dict.fromkeys(broken, "")
            named |= broken - removed

    def _build(self, versions: Mapping[str, str]) -> None:
        for name, version in versions.items():
            is_new = name not in self._packages or self._packages[name].version != version
            if is_new and self.releases.with_sources and (source := self.releases.source_to_build(name, version)):
                self._builds.build(name, source, self.releases.interpreter)

    def _is_left_over(self, name: str, changes: Mapping[str, str]) -> bool:
        """Tell whether a broken package came only with releases that go. If a new one needed it, it would move."""
        users = [user.name for user in self._packages.values() if any(each.name == name for each in user.requires)]
        return bool(users) and name not in self.kept and all(user in changes for user in users)

    def _is_broken(self, name: str, changes: Mapping[str, str]) -> bool:
        return any(
            each.name in changes and not each.specifier.contains(changes[each.name], prereleases=True)
            for each in self._packages[name].requires
        )

    def _dry_run(self, requirements: list[str], options: list[str]) -> dict[str, str]:
        if not requirements:
            return {}
        command = ["pip", "install", "--dry-run", "--output-format=json", "--no-sources", f"--python={self._folder}"]
        command += [f"--constraints={self._folder / 'kept.txt'}", *options, *requirements]
        try:
            return _installed(self._uv(*command, "--only-binary=:all:", seconds=_PLAN_SECONDS))
        except NoSolution as error:
            lacking = lacks_a_wheel(error.output) if self.releases.with_sources else []
            compiled = list(filter(self.releases.is_compiled, lacking))
            if lacking == compiled:
                raise
        changes = _installed(self._builds.uv(*command, never_built(compiled), writable=[self._folder]))
        self._build(changes)
        return changes


def _installed(answer: str) -> dict[str, str]:
    plan = msgspec.json.decode(answer, type=_Plan)
    return {change.name: change.version for change in plan.changes if change.action == "installed"}


def _pins(versions: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(f"{name}=={version}" for name, version in versions.items())
