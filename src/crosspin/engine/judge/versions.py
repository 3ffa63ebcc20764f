"""Checks that a run used the versions under test, and no others. If not, its outcome says nothing about them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from packaging.version import InvalidVersion, Version

from crosspin.engine.environments.model import Installation, metadata_in, under
from crosspin.engine.judge.events import Event, failure
from crosspin.engine.observer import Facts
from crosspin.engine.sandbox.model import View

OTHER_VERSIONS = "other_versions"  # a fact of the result
_ADVICE = "Make it call plain `python` or `pytest`, with no absolute path, and install nothing."
# They start the environment's Python, and may themselves use another release of any package.
LAUNCHERS = ("conda", "hatch", "pdm", "pipenv", "poetry", "pre_commit")


def other_versions(
    expected: Mapping[str, str],
    installation: Installation,
    facts: Facts,
    traces: Path,
    view: View,
    *,
    needs_python: bool,
) -> list[Event]:
    """Give the events that replace a run's own, if it got around the versions. `traces` is the observer's folder."""
    sites = [Path(site) for site in installation.interpreter.sites]
    own = [*map(view.inside, sites), *([] if installation.added else sites)]
    foreign = [site for site in _traced_sites(traces) if site not in own]
    used = [
        *((package, Path(view.outside(folder)), version) for package, folder, version in facts["used"]),
        *(found for site in foreign for found in _imported_from(site, expected, installation, traces)),
        *_in_environments(view.written, expected, Path(installation.interpreter.prefix)),
    ]
    for package, folder, version in used:
        if not _is_same(version, expected[package]):
            found = f"{package} {version}" if version else f"another {package}"
            return _untestable(f"It used {found}, from {folder}, in place of {package} {expected[package]}. {_ADVICE}")
    if not facts["started"] and traces.exists():
        where = f"of {foreign[0].parents[2]}" if foreign else "of another environment"
        return _untestable(f"It ran the Python {where}, which lacks the versions under test. {_ADVICE}")
    if needs_python:
        return _untestable(f"It never started this environment's Python. {_ADVICE}")
    return []


def _untestable(why: str) -> list[Event]:
    return [Event(event="fact", stage="run", name=OTHER_VERSIONS, value=True), failure("untestable", why)]


def _traced_sites(traces: Path) -> Iterator[Path]:
    for folder, folders, _ in os.walk(traces):
        if folder.endswith(("site-packages", "dist-packages")):
            if not set(folders).intersection(LAUNCHERS):
                yield Path("/", os.path.relpath(folder, traces))
            folders.clear()


def _imported_from(
    site: Path, expected: Mapping[str, str], installation: Installation, traces: Path
) -> Iterator[tuple[str, Path, str]]:
    imported = {path.name.partition(".")[0] for path in under(traces, site).iterdir()}
    for package in expected:
        if imported & installation.modules_of(package):
            yield package, site, _versions_in(site).get(package, "")


def _in_environments(written: Path | None, expected: Mapping[str, str], own: Path) -> Iterator[tuple[str, Path, str]]:
    """Find the packages in each other environment that the run made or wrote to, as tox does."""
    for folder, folders, _ in os.walk(written) if written and expected else ():
        real = Path("/", os.path.relpath(folder, written))
        places = [place for place in (real, Path(folder)) if os.path.exists(place / "pyvenv.cfg")]  # noqa: PTH110
        if places:
            folders.clear()
        sites = (site for place in places if real != own for site in place.glob("lib/python*/site-packages"))
        versions = {package: version for site in sites for package, version in _versions_in(site).items()}
        yield from ((package, real, versions[package]) for package in expected if package in versions)


def _versions_in(site: Path) -> dict[str, str]:
    return {package: folder.stem.partition("-")[2] for package, folder in metadata_in(site).items()}


def _is_same(found: str, expected: str) -> bool:
    try:
        return Version(found) == Version(expected)
    except InvalidVersion:
        return False
