"""Leads from release dates: two packages work together best as they were when the older one came out."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from crosspin.engine.environments.planner import Planner
from crosspin.search.protocol import Versions
from crosspin.workflows.fix.diagnosis.suspects import Suspect
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import UNLIKELY, AnyLead, Direction, GroupLead, LaterLeads, Lead, Rank

_TIME_TO_CATCH_UP = 60  # days that a package takes to follow another's release
_YEAR = 365
_MAX_PER_RANK = 8  # suspects. Any further ones move only with a group.


def leads_by_date(
    found: Sequence[Suspect], blamed: str, timeline: Timeline, planner: Planner, called_by_user: Collection[str]
) -> Iterator[AnyLead]:
    """`blamed` is the package that the error was raised in. The user's code may be older than any that it calls."""
    prime = [suspect.package for suspect in found if suspect.rank <= Rank.USED]

    def leads(rank: Rank) -> Iterator[Lead | None]:
        ranked = [suspect for suspect in found if suspect.rank == rank][:_MAX_PER_RANK]
        timeline.releases.prefetch([*prime, *(suspect.package for suspect in ranked)])
        for suspect in ranked:
            # The blamed package is compared with the newest of those that it meets.
            against = [package for package in prime if package != blamed] if suspect.package == blamed else [blamed]
            other = max(against, key=timeline.date, default=blamed)
            is_newer = timeline.date(suspect.package) >= timeline.date(other)
            may_be_too_new = is_newer or suspect.package in called_by_user
            yield _back(suspect, other, timeline, 0 if may_be_too_new else UNLIKELY)
            yield _forward(suspect, other, timeline, UNLIKELY if is_newer else 0)

    yield from (
        LaterLeads(rank, functools.partial(leads, rank)) for rank in sorted({suspect.rank for suspect in found})
    )
    others = [suspect.package for suspect in found if suspect.package != blamed]
    yield GroupLead(
        versions=lambda: as_they_were(others, timeline.date(blamed), timeline, planner),
        rank=Rank.LOADED,
        why=f"what was current when {blamed} {timeline.versions[blamed]} came out",
        has_needless=True,
    )
    yield GroupLead(
        versions=lambda: {name: line[-1] for name in prime if (line := timeline.line(name, Direction.FORWARD))},
        rank=Rank.RELATED,
        why="the newest of each suspect",
        has_needless=True,
    )


def as_they_were(
    packages: Collection[str], moment: str, timeline: Timeline, planner: Planner, asked: Versions | None = None
) -> Versions:
    """Take packages back to their releases at some time, as far as those fit each other and what is `asked`."""
    ceilings = (
        timeline.as_of([package for package in packages if package not in planner.kept], moment) if moment else {}
    )
    held = {name: version for name, version in (asked or {}).items() if version and name not in ceilings}
    changes = planner.changes_under(held, ceilings) if ceilings else None
    return {name: changes[name] for name in ceilings if name in changes} if changes else {}


def other_way(fix: Versions, found: Sequence[Suspect], shown: Sequence[Lead], timeline: Timeline) -> Lead | None:
    """A fix shows at which release two packages parted. The other one probably changed soon after, or just before."""
    (package, version), *more = fix.items()
    if more or package not in timeline.versions or not version:
        return None
    goes_back = version in timeline.line(package, Direction.BACK)
    direction = Direction.FORWARD if goes_back else Direction.BACK
    for lead in (lead for lead in shown if lead.package != package and lead.direction is direction):
        return lead
    others = (suspect.package for suspect in found if suspect.package != package and suspect.rank <= Rank.LOADED)
    other = next((name for name in others if timeline.line(name, direction)), None)
    if other is None:
        return None
    releases = timeline.releases.of(package)
    parted = releases[min(releases.index(version) + 1, len(releases) - 1)] if goes_back else version
    moment = timeline.releases.date(package, parted)
    days = (0, _TIME_TO_CATCH_UP, _YEAR) if goes_back else (0, -_TIME_TO_CATCH_UP, -_YEAR)
    places = [timeline.current_at(other, direction, moment, later) for later in days]
    if goes_back:
        places[0] = 0 if places[0] is None else places[0] + 1
    why = f"the other way: a release from about the time of {package} {parted}"
    aimed = timeline.lead(other, direction, [*places, len(timeline.line(other, direction)) - 1], Rank.SHOWN, why)
    return aimed and replace(aimed, exact=True)


def _back(suspect: Suspect, other: str, timeline: Timeline, penalty: int) -> Lead | None:
    package, back = suspect.package, Direction.BACK
    then = timeline.current_at(package, back, timeline.date(other))
    major, minor = (timeline.first_of_another(package, back, parts) for parts in (1, 2))
    why = f"{suspect.why}; an older release"
    if then is not None:
        why = f"{suspect.why}, and it is newer than {other} {timeline.versions[other]}"
    first = major if then is not None and major is not None and major < then else then
    since = min(timeline.date(other), timeline.date(package))
    earlier = [timeline.current_at(package, back, since, -years * _YEAR) for years in (1, 3)]
    wheels = [
        at for at, release in enumerate(timeline.line(package, back)) if timeline.releases.has_wheel(package, release)
    ]
    guesses = [minor if first is None else first, then, *earlier, *wheels[-1:]]
    return timeline.lead(package, back, guesses, suspect.rank + penalty, why)


def _forward(suspect: Suspect, other: str, timeline: Timeline, penalty: int) -> Lead | None:
    package, forward = suspect.package, Direction.FORWARD
    then = timeline.current_at(package, forward, timeline.date(other), _TIME_TO_CATCH_UP)
    why = f"{suspect.why}; a newer release"
    if timeline.date(package) < timeline.date(other):
        why = f"{suspect.why}, and it is older than {other} {timeline.versions[other]}"
    first = timeline.first_of_another(package, forward, 2) if then is None else then
    return timeline.lead(
        package, forward, [first, len(timeline.line(package, forward)) - 1], suspect.rank + penalty, why
    )
