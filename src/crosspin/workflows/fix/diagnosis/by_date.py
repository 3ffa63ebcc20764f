"""Leads from release dates: two packages work together best as they were when the older one came out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crosspin.search.protocol import Versions
from crosspin.workflows.fix.diagnosis.suspects import Suspect
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import Direction, GroupLead, Lead

_AGAINST_THE_DATES = 0.25  # how much less likely the other direction is
_TIME_TO_CATCH_UP = 60  # days that a package takes to follow another's release
_YEAR = 365
_LEAST_FOR_OTHER_WAY = 0.1
_PRIME = 0.4  # the weight of a suspect that the failure itself points at


def leads_by_date(found: Sequence[Suspect], blamed: str, timeline: Timeline) -> Iterator[Lead | GroupLead | None]:
    """`blamed` is the package that the error was raised in."""
    others = [each for each in found if each.package != blamed]
    prime = [each for each in others if each.weight >= _PRIME] or others
    for suspect in found:
        # The blamed package is compared with the newest of those that it meets.
        against = [each.package for each in prime] if suspect.package == blamed else [blamed]
        other = max(against, key=timeline.date, default=blamed)
        is_newer = timeline.date(suspect.package) >= timeline.date(other)
        yield _back(suspect, other, timeline, 1 if is_newer else _AGAINST_THE_DATES)
        yield _forward(suspect, other, timeline, _AGAINST_THE_DATES if is_newer else 1)
    yield _all_as_they_were(others, blamed, timeline)
    yield _all_to_the_newest([each for each in found if each.weight >= _PRIME], timeline)


def other_way(fix: Versions, leads: Sequence[Lead], timeline: Timeline) -> Lead | None:
    """A fix shows at which release two packages parted. The other one probably changed soon after, or just before."""
    (package, version), *more = fix.items()
    if more or package not in timeline.versions:
        return None
    goes_back = version in timeline.line(package, Direction.BACK)
    direction = Direction.FORWARD if goes_back else Direction.BACK
    opposite = [each for each in leads if each.package != package and each.direction is direction]
    lead = max(opposite, key=lambda each: each.weight, default=None)
    if lead is None or lead.weight < _LEAST_FOR_OTHER_WAY:
        return None
    if lead.exact or lead.ruled_out:
        return lead
    releases = timeline.releases.of(package)
    parted = releases[min(releases.index(version) + 1, len(releases) - 1)] if goes_back else version
    moment = timeline.releases.date(package, parted)
    days = (0, _TIME_TO_CATCH_UP, _YEAR) if goes_back else (0, -_TIME_TO_CATCH_UP, -_YEAR)
    places = [timeline.current_at(lead.package, direction, moment, each) for each in days]
    if goes_back:
        places[0] = 0 if places[0] is None else places[0] + 1
    why = f"the other way: a release from about the time of {package} {parted}"
    aimed = timeline.lead(lead.package, direction, [*places, *lead.guesses], 1, why)
    return replace(aimed, exact=True) if aimed else None


def _back(suspect: Suspect, other: str, timeline: Timeline, factor: float) -> Lead | None:
    package, back = suspect.package, Direction.BACK
    then = timeline.current_at(package, back, timeline.date(other))
    major, minor = (timeline.first_of_another(package, back, parts) for parts in (1, 2))
    why = f"{suspect.why}; an older release"
    if then is not None:
        why = f"{suspect.why}, and it is newer than {other} {timeline.versions[other]}"
    first = major if then is not None and major is not None and major < then else then
    earlier = timeline.current_at(package, back, min(timeline.date(other), timeline.date(package)), -_YEAR)
    guesses = [minor if first is None else first, then, earlier, len(timeline.line(package, back)) - 1]
    return timeline.lead(package, back, guesses, suspect.weight * factor, why)


def _forward(suspect: Suspect, other: str, timeline: Timeline, factor: float) -> Lead | None:
    package, forward = suspect.package, Direction.FORWARD
    then = timeline.current_at(package, forward, timeline.date(other), _TIME_TO_CATCH_UP)
    why = f"{suspect.why}; a newer release"
    if timeline.date(package) < timeline.date(other):
        why = f"{suspect.why}, and it is older than {other} {timeline.versions[other]}"
    first = timeline.first_of_another(package, forward, 2) if then is None else then
    return timeline.lead(
        package, forward, [first, len(timeline.line(package, forward)) - 1], suspect.weight * factor, why
    )


def _all_as_they_were(found: Sequence[Suspect], blamed: str, timeline: Timeline) -> GroupLead | None:
    places = {each.package: timeline.current_at(each.package, Direction.BACK, timeline.date(blamed)) for each in found}
    why = f"what was current when {blamed} {timeline.versions[blamed]} came out"
    return _group(places, Direction.BACK, timeline, 0.19, why)


def _all_to_the_newest(found: Sequence[Suspect], timeline: Timeline) -> GroupLead | None:
    places = {each.package: len(timeline.line(each.package, Direction.FORWARD)) - 1 for each in found}
    return _group(dict(places), Direction.FORWARD, timeline, 0.09, "the newest of each suspect")


def _group(
    places: dict[str, int | None], direction: Direction, timeline: Timeline, weight: float, why: str
) -> GroupLead | None:
    leads = {name: lead for name, place in places.items() if (lead := timeline.lead(name, direction, [place], 0, why))}
    versions = {name: lead.releases[lead.guesses[0]] for name, lead in leads.items()}
    return GroupLead(versions=versions, leads=leads, weight=weight, why=why) if len(leads) > 1 else None
