"""Cutoffs are UTC instants, written so that they sort as text."""

from datetime import UTC, date, datetime, time

from crosspin.errors import BadInput


def instant(moment: datetime) -> str:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return aware.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def now() -> str:
    return instant(datetime.now(UTC))


def parse_cutoff(text: str) -> str:
    """A bare date means the end of that day in UTC. (uv would read it in the local time zone.)"""
    text = text.strip().upper()
    try:
        if len(text) <= len("2024-05-10"):
            return instant(datetime.combine(date.fromisoformat(text), time(23, 59, 59)))
        return instant(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is no date; write 2024-05-10 or 2024-05-10T12:00:00Z") from None


def checked_cutoff(text: str, option: str) -> str:
    try:
        return parse_cutoff(text)
    except ValueError as error:
        raise BadInput(f"{option}: {error}") from None
