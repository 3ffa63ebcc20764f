"""Reads and tightens a cooldown, as uv's `exclude-newer` and `exclude-newer-package` state it."""

import re
from datetime import UTC, date, datetime, timedelta

from packaging.utils import canonicalize_name

from crosspin.errors import BadInput
from crosspin.locking.settings import Table
from crosspin.utils.cutoffs import instant

NEVER = "9999"  # sorts after every instant
_SECONDS = {
    "w|wks?|weeks?": 604_800,
    "d|days?": 86_400,
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
}


def cutoff_of(value: object) -> str:
    """The instant from which on uploads are left out, for a date, an instant, a duration or `false`."""
    text = str(value).strip().lower()
    if text == "false":
        return NEVER
    try:
        if re.fullmatch(r"\d{4}-?\d\d-?\d\d", text):  # the whole day counts, in local time
            return instant(datetime.fromordinal(date.fromisoformat(text).toordinal() + 1).astimezone())
        if re.match(r"\d{4}-?\d\d-?\d\d[t ]", text):
            return instant(datetime.fromisoformat(text.upper().partition("[")[0]).astimezone())
        return instant(datetime.now(UTC) - _duration(text))
    except (ValueError, OverflowError):
        raise BadInput(
            "uv's `exclude-newer` must be a date, an instant or a duration, such as 2024-05-10 or `7 days`"
        ) from None


def _duration(text: str) -> timedelta:
    text = re.sub(r"^[+-]|\s+ago$", "", text)
    text = re.sub(r"(\d+):(\d\d):(\d\d)$", r"\1h\2m\3s", text)
    if iso := re.fullmatch(r"p([\dwd]*)(?:t(.+))?", text):
        text = "".join(iso.groups(""))
    seconds = []
    for unit, length in _SECONDS.items():
        if part := re.search(rf"(\d+(?:\.\d+)?)\s*(?:{unit})(?![a-z]),?", text):
            seconds.append(float(part[1]) * length)
            text = text.replace(part[0], " ", 1)
    if text.strip() or not seconds:
        raise ValueError(text)
    return timedelta(seconds=sum(seconds))


def cutoff_for(package: str, settings: Table, index: Table) -> str:
    """The cutoff for one package on one index, in uv's order of priority."""
    general = index.get("exclude-newer", settings.get("exclude-newer", False))
    return cutoff_of((by_package(index) | by_package(settings)).get(package, general))


def by_package(table: Table) -> Table:
    """The cooldowns of single packages, by their normalized names."""
    packages = table.get("exclude-newer-package", {})
    if not isinstance(packages, dict):
        raise BadInput("uv's `exclude-newer-package` must be a table")
    return {canonicalize_name(package): value for package, value in packages.items()}


def tightened(table: Table, limit: str) -> Table:
    """The settings, or an index's, with each cooldown as an instant that is no later than `limit`."""

    def earlier(value: object) -> str | bool:
        cutoff = min(cutoff_of(value), limit)
        return False if cutoff == NEVER else cutoff

    changed: Table = {"exclude-newer": earlier(table["exclude-newer"])} if "exclude-newer" in table else {}
    if packages := by_package(table):
        changed["exclude-newer-package"] = {package: earlier(value) for package, value in packages.items()}
    return table | changed
