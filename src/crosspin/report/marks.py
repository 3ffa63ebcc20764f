"""How each outcome looks. Colour never stands alone: each has a symbol too."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from crosspin.report.table import Entry
from crosspin.results.model import CellResult, Rank, worst
from crosspin.results.verdict import passing_workarounds, status_with

ANY_WORKAROUND = "*"


@dataclass(frozen=True)
class Mark:
    key: str
    label: str
    emoji: str  # for Markdown, which has no other colour
    symbol: str
    fill: str
    ink: str
    meaning: str


_DARK, _LIGHT = "#14181f", "#ffffff"
_MARKS = [
    Mark("pass", "pass", "✅", "✓", "#1f8547", _LIGHT, "The tests passed."),
    Mark("rescued", "rescued", "🩹", "+", "#f6cf57", _DARK, "Fails as it is, and passes with the workaround named."),
    Mark(
        "older",
        "needs an older pin",
        "⏬",
        "↓",
        "#8fcdf2",
        _DARK,
        "Fails as it resolves, and passes with one more package pinned to an older release.",
    ),
    Mark(
        "older-rescued",
        "needs an older pin and a workaround",
        "⏬🩹",
        "±",
        "#cbb8ee",
        _DARK,
        "Fails as it resolves, and passes only with both an older release and the workaround named.",
    ),
    Mark("inaccurate", "inaccurate", "🔶", "≈", "#f4a582", _DARK, "Finite, but too far from the original model."),
    Mark("non-finite", "non-finite", "♾️", "∞", "#ef8733", _DARK, "A tensor holds inf or NaN."),
    Mark("error", "error", "❌", "✕", "#cc3d3d", _LIGHT, "A test failed, or an import did."),
    Mark("timeout", "timeout", "⌛", "…", "#8a5a2b", _LIGHT, "A test did not end."),
    Mark("crash", "crash", "💥", "!", "#86204f", _LIGHT, "A test died of a signal."),
    Mark("conflict", "conflict", "⛔", "≠", "#4b5567", _LIGHT, "The requirements clash, so nothing installs."),
    Mark(
        "untestable",
        "untestable",
        "⬜",
        "/",
        "#c4c9d1",
        _DARK,
        "Could not be tried in full, on this platform or with these inputs.",
    ),
    Mark("unknown", "unknown", "❔", "?", "#dcd3bd", _DARK, "Nothing was learnt."),
    Mark("inferred-pass", "inferred to pass", "(✔)", "(✓)", "#cfe8d7", _DARK, "Not run. The cells around it pass."),
    Mark(
        "inferred-rescued",
        "inferred to be rescued",
        "(+)",
        "(+)",
        "#fbefc4",
        _DARK,
        "Not run. The cells around it pass with a workaround.",
    ),
    Mark(
        "inferred-failure",
        "inferred to fail",
        "(✘)",
        "(✕)",
        "#f3d0d0",
        _DARK,
        "Not run. The cells around it fail in one way.",
    ),
    Mark("stale", "stale", "🕓", "~", "#e3e0ea", _DARK, "Its versions or its tests have changed since it ran."),
    Mark("not-run", "not yet run", "·", "·", "#eceef1", _DARK, "There is no accepted result."),
]
MARKS = {mark.key: mark for mark in _MARKS}
_OLDER = {"pass": "older", "rescued": "older-rescued"}
_INFERRED = {Rank.PASSES: "inferred-pass", Rank.RESCUED: "inferred-rescued"}


def result_mark(result: CellResult | None) -> Mark:
    if result is None:
        return MARKS["not-run"]
    if result.stale:
        return MARKS["stale"]
    return MARKS["rescued" if result.rescued_by else result.status]


def entry_mark(entry: Entry) -> Mark:
    if entry.inferred:
        return MARKS[_INFERRED.get(entry.inferred.rank, "inferred-failure")]
    working = entry.working
    if working is None or working is entry.result:
        return result_mark(entry.result)
    return MARKS["older-rescued" if working.rescued_by else "older"]


def view_mark(entry: Entry, probe: str = "", workaround: str = ANY_WORKAROUND) -> Mark:
    """The outcome of one probe (or of all that decide), with one workaround (or any, or none)."""
    result = entry.result
    is_whole = not probe and workaround == ANY_WORKAROUND
    if entry.inferred and not is_whole:  # a sweep infers only the verdict
        return MARKS["not-run"]
    if result is None or result.stale or is_whole:
        return entry_mark(entry)
    own = _filtered_mark(result, probe, workaround)
    if entry.older and own.key not in _OLDER:
        return MARKS[_OLDER.get(_filtered_mark(entry.older.unaffected, probe, workaround).key, own.key)]
    return own


def _filtered_mark(result: CellResult, probe: str, workaround: str) -> Mark:
    if not result.ran:
        return MARKS[result.status]
    plain = [each for each in result.results if (each.probe == probe if probe else each.decides)]
    if not plain:
        return MARKS["not-run"]
    status = worst(each.status for each in plain)
    if workaround == ANY_WORKAROUND:
        return MARKS["rescued" if probe_rescuers(result, probe) else status]
    patched = status_with(workaround, plain, result.results)
    return MARKS["rescued" if patched == "pass" != status else patched]


def probe_rescuers(result: CellResult, probe: str) -> list[str]:
    passes_plain = any(each.probe == probe and each.status == "pass" for each in result.results)
    return [] if passes_plain else passing_workarounds(probe, result.results)


def tally(entries: Iterable[Entry]) -> dict[Mark, int]:
    counts = Counter(entry_mark(entry) for entry in entries)
    return {mark: counts[mark] for mark in MARKS.values() if counts[mark]}
