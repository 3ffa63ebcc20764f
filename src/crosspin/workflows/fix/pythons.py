"""Which other Pythons to try, once no change of packages has helped."""

import subprocess
from collections.abc import Iterator, Sequence

from packaging.version import Version

from crosspin.engine.environments.locked import MINORS, find_interpreter, nearest_first
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.workflows.fix.leads import PythonLead, Rank
from crosspin.workflows.fix.search import Outcome

_YEAR_OF_MINOR_0 = 2012  # so 3.10 was the usual Python in 2022, the year after it came out


def pythons_to_try(
    leads: Sequence[PythonLead], outcome: Outcome, releases: InstallableReleases, last_commit: str
) -> Iterator[tuple[str, PythonLead]]:
    """Offer one for each sign that another is needed, and then one or two for which only dates speak."""
    own = releases.interpreter.minor
    others = [minor for minor in nearest_first(own, MINORS) if minor != own]
    for lead in leads:
        fitting = (minor for minor in others if _fits(lead, minor, releases))
        if minor := next(
            (minor for minor in fitting if find_interpreter(minor, releases.index.uv, may_download=True)), None
        ):
            yield minor, lead
    if outcome.is_final:
        return
    at_hand = [minor for minor in others if find_interpreter(minor, releases.index.uv)]
    older = sorted((minor for minor in at_hand if Version(minor) < Version(own)), key=Version)
    if last_commit and Version(then := f"3.{int(last_commit[:4]) - _YEAR_OF_MINOR_0}") < Version(own):
        yield from ((minor, PythonLead(why="it is of the project's time")) for minor in nearest_first(then, older)[:1])
    for package in [suspect.package for suspect in outcome.suspects if suspect.rank <= Rank.USED][:2]:
        if older and releases.on_python(older[0]).of(package)[:1] != releases.of(package)[:1]:
            yield older[0], PythonLead(why=f"older releases of {package} need it")
    if not outcome.suspects:
        ends = sorted(at_hand, key=Version)
        yield from ((minor, PythonLead(why="the run uses no package")) for minor in (*ends[:1], *ends[-1:]))


def nearer_pythons(minor: str, versions: dict[str, str], releases: InstallableReleases) -> Iterator[str]:
    """Offer those between the user's and one that passes, if the same versions can be installed there."""
    low, high = sorted(map(Version, (minor, releases.interpreter.minor)))
    for other in nearest_first(releases.interpreter.minor, (other for other in MINORS if low < Version(other) < high)):
        if _fits(PythonLead(why="", versions=versions), other, releases) and find_interpreter(other, releases.index.uv):
            yield other


def _fits(lead: PythonLead, minor: str, releases: InstallableReleases) -> bool:
    there = releases.on_python(minor)
    if (lead.minors and minor not in lead.minors) or not all(
        there.can_install(*release) for release in lead.versions.items()
    ):
        return False
    if not lead.probe:
        return True
    python = find_interpreter(minor, releases.index.uv)
    return (
        bool(python)
        and subprocess.run([str(python), "-I", "-S", "-B", "-c", lead.probe], capture_output=True).returncode == 0
    )
