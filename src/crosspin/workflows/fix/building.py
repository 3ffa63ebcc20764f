"""Builds an environment from requirements. Where they do not install, it finds the nearest that do."""

import functools
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.engine.environments.builds import never_built
from crosspin.engine.environments.installed import UserEnvironment, read_environment
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.errors import Unavailable
from crosspin.locking.model import Request, Unresolved
from crosspin.locking.proof import explain, is_outage, lacks_a_package, lacks_a_wheel
from crosspin.locking.uv import BuildFailed, NoSolution
from crosspin.search.bisection import first_where
from crosspin.search.protocol import Versions
from crosspin.utils.cutoffs import now
from crosspin.utils.platforms import current_platform
from crosspin.utils.progress import Update
from crosspin.utils.requirements import exact_versions, with_extras
from crosspin.workflows.trials import Workbench

_MAX_FAILED_BUILDS = 12  # releases of one package
Bounds = dict[str, SpecifierSet]


class CannotInstall(Exception):
    """No versions near the requirements install on this Python."""


class Builder:
    def __init__(self, bench: Workbench, python: str, kept: Collection[str] = ()) -> None:
        """`python` is a minor, or nothing for the user's own. The `kept` packages stay as they are required."""
        self._bench, self._kept = bench, kept
        self._python = bench.empty_environment(python)
        self.interpreter = read_environment(self._python).interpreter
        self.releases = InstallableReleases(bench.index, self.interpreter, with_sources=True)
        self.faults: list[str] = []  # why the requirements do not install as they are
        self.lacking: Versions = {}  # the pins that cannot be installed on this Python
        self._wanted: dict[str, str] = {}
        self._required: Bounds = {}
        self._bounds: Bounds = {}
        self._broken: dict[str, set[str]] = {}  # the releases that do not build
        self._dropped: set[str] = set()
        self._resolution = functools.cache(self._compile)

    def install(self, requirements: Sequence[Requirement], locked: Mapping[str, str] = {}) -> UserEnvironment:
        """Install these, beside those of earlier calls. `locked` are the versions of whatever they turn out to need."""
        new = {name: SpecifierSet(f"=={version}") for name, version in locked.items()}
        for requirement in requirements:
            name = requirement.name
            self._wanted[with_extras(str(requirement))] = name
            is_locked = name in locked and requirement.specifier.contains(locked[name], prereleases=True)
            new[name] = (
                new[name]
                if is_locked
                else (new[name] if name in new and name not in locked else SpecifierSet()) & requirement.specifier
            )
        self._required |= new
        self._bounds |= new
        self.releases.prefetch(new)
        for name in new:
            self._make_installable(name)
        versions = self._settle()
        self._bench.announce_download(self.releases, versions)
        pins = "\n".join(f"{name}=={version}" for name, version in versions.items())
        options = [f"--python={self._python}", "--only-binary=:all:", "--allow-empty-requirements"]
        self._bench.index.uv("pip", "sync", "-", *options, stdin=pins)
        return read_environment(self._python)

    def moved(self, versions: Versions) -> Versions:
        """Give what an environment of this builder's has in place of what was required."""
        unmet = (
            name
            for name, bound in self._required.items()
            if name in versions and not bound.contains(versions[name], True)
        )
        moved = {name: versions[name] for name in (*unmet, *self._broken) if name in versions}
        return moved | dict.fromkeys(self._dropped & {*self._wanted.values()}, "")

    def required(self, name: str) -> str | None:
        """Give the release that the requirements stand for."""
        bound = self._required.get(name, SpecifierSet())
        allowed = bound.filter(self.releases.for_any_python(name))
        return exact_versions([f"{name}{bound}"]).get(name) or max(allowed, key=Version, default=None)

    def pins_for(self, pins: Versions, tested: Versions) -> Versions:
        """Add to some pins all others that it takes for a fresh install to give the tested versions."""
        for _ in range(len(tested)):
            held = {name: SpecifierSet(f"=={version}") for name, version in pins.items() if version}
            gone = {name for name, version in pins.items() if not version}
            wanted = [*(line for line, name in self._wanted.items() if name not in gone), *held]
            fresh = self._resolve(self._required | held, wanted)
            if isinstance(fresh, Unresolved):
                others = {name: tested[name] for name in fresh.packages if name in tested and name in self._required}
            else:
                others = {name: tested[name] for name in fresh if tested.get(name, fresh[name]) != fresh[name]}
            if others.keys() <= pins.keys():
                break
            pins = others | pins
        return pins

    def _settle(self) -> Versions:
        while True:
            try:
                versions = self._nearest_that_resolve()
                for name, version in versions.items():
                    if source := self.releases.source_to_build(name, version):
                        self._bench.builds.build(name, source, self.interpreter)
                return versions
            except BuildFailed as error:
                if error.release is None or error.release[1] in self._broken.get(error.release[0], ()):
                    raise CannotInstall(str(error)) from None
                name, version = error.release
                if name not in self._broken:
                    self._fault(f"{name} {version} does not build.")
                self._broken.setdefault(name, set()).add(version)
                self._make_installable(name)

    def _usable(self, name: str) -> list[str]:
        broken = self._broken.get(name, set())
        return (
            [] if len(broken) > _MAX_FAILED_BUILDS else [each for each in self.releases.of(name) if each not in broken]
        )

    def _make_installable(self, name: str) -> None:
        """Move a bound that no release meets on this Python to the nearest release, or drop a package that has none."""
        bound, usable = self._bounds.get(name, SpecifierSet()), self._usable(name)
        pin = exact_versions([f"{name}{bound}"]).get(name)
        if any(bound.filter(usable)) or (
            pin and pin not in self._broken.get(name, ()) and self.releases.can_install(name, pin)
        ):
            return
        wanted = self.required(name)
        if not self.releases.for_any_python(name):
            self._refuse_outage(name)
        if name in self._wanted.values() and name not in self._broken:
            exists = wanted in self.releases.for_any_python(name)
            self._fault(
                f"{name}{bound} "
                + (f"has no wheel for Python {self.interpreter.minor}." if exists else "is not on the index.")
            )
            self.lacking |= {name: wanted} if wanted and exists else {}
        if name in self._kept or (not usable and name not in self._wanted.values() and name in self._broken):
            raise CannotInstall(f"No release of {name} that it needs can be installed.")
        if not usable:
            self._dropped.add(name)
        later = (release for release in usable if Version(release) >= Version(wanted or usable[-1]))
        self._bounds[name] = SpecifierSet(f"=={next(later, usable[-1])}" if usable else "")

    def _refuse_outage(self, missing: str) -> None:
        others = [name for name in (*self._required, "pip") if name != missing]
        if not any(map(self._bench.index.is_answering, others)):
            raise Unavailable(f"The index has no {missing}, and nothing else that was asked for, so it may be down.")

    def _nearest_that_resolve(self) -> Versions:
        """Loosen the bounds that clash, one if that is enough, and then tighten each as far as it goes."""
        loose: list[str] = []
        while isinstance(found := self._without(loose), Unresolved):
            self._fault(found.reason.replace("the cell asks", "your project asks"))
            named = [name for name in found.packages if self._bounds.get(name) and name not in (*loose, *self._kept)]
            if not named:
                raise CannotInstall(found.reason)
            enough = {name: eased for name in named if isinstance(eased := self._without([*loose, name]), dict)}
            goes_forward = [name for name, eased in enough.items() if self._is_newer(name, eased)]
            loose += (goes_forward or list(enough))[:1] or named
        while loose:
            name = loose.pop()
            if isinstance(self._without(loose), Unresolved):
                self._bounds[name] = self._nearest_bound(name, loose)
        found = self._without(())
        assert isinstance(found, dict)
        return found

    def _is_newer(self, name: str, versions: Versions) -> bool:
        return Version(versions.get(name, "0")) > Version(self.required(name) or "0")

    def _nearest_bound(self, name: str, loose: Sequence[str]) -> SpecifierSet:
        eased = self._without([*loose, name])
        assert isinstance(eased, dict)
        if name not in eased:
            return SpecifierSet()
        low, high = Version(self.required(name) or eased[name]), Version(eased[name])
        between = [release for release in self._usable(name) if low < Version(release) < high]
        held = {other: bound for other, bound in self._bounds.items() if other not in loose}
        place = first_where(
            between, lambda release: isinstance(self._resolve(held | {name: SpecifierSet(f"=={release}")}), dict)
        )
        return SpecifierSet(f"=={eased[name] if place is None else between[place]}")

    def _without(self, loose: Collection[str]) -> Versions | Unresolved:
        return self._resolve({name: bound for name, bound in self._bounds.items() if name not in loose})

    def _resolve(self, bounds: Bounds, wanted: Sequence[str] = ()) -> Versions | Unresolved:
        wanted = wanted or [line for line, name in self._wanted.items() if name not in self._dropped]
        limits = [f"{name}{bound}" for name, bound in bounds.items() if bound]
        limits += (f"{name}!={version}" for name, versions in self._broken.items() for version in versions)
        return self._resolution(tuple(wanted), tuple(sorted(limits)))

    def _compile(self, wanted: tuple[str, ...], limits: tuple[str, ...]) -> Versions | Unresolved:
        """Resolve as an installer would, which takes source releases too. None that needs a compiler is taken."""
        compiled = [name for name in self._required if self.releases.is_compiled(name)]
        with tempfile.TemporaryDirectory(dir=self._bench.work) as folder:
            Path(folder, "limits.txt").write_text("\n".join(limits), encoding="utf-8")
            options = ["--no-header", "--no-annotate", "--no-sources", f"--constraints={folder}/limits.txt"]
            options += [f"--python={self._python}", never_built(compiled)]
            try:
                return exact_versions(
                    self._bench.builds.uv("pip", "compile", "-", *options, stdin="\n".join(wanted)).split()
                )
            except NoSolution as error:
                for name in lacks_a_package(error.output):
                    self._refuse_outage(name)
                if is_outage(error.output) and not (lacks_a_package(error.output) or lacks_a_wheel(error.output)):
                    raise
                request = Request(python=self.interpreter.minor, platform=current_platform(), cutoff=now(), pins=())
                return explain(error.output, request, trusts_the_index=True)

    def _fault(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)
            self._bench.progress(Update(f"It does not install: {fault}"))
