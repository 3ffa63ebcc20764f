"""How each outcome looks. Colour never stands alone: each has a symbol too.

A mark shows first what happens with no patch. What rescues the cell is a second mark on top of that.
"""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from crosspin.report.table import Entry
from crosspin.results.model import STATUSES, CellResult, ProbeResult
from crosspin.results.verdict import passing_workarounds, status_with

ANY_WORKAROUND = "*"


@dataclass(frozen=True)
class Sign:
    key: str
    label: str
    emoji: str  # for Markdown, which has no other colour
    symbol: str
    fill: str
    ink: str
    meaning: str


_DARK, _LIGHT, _GREY = "#14181f", "#ffffff", "#7b8494"
_OUTCOMES = [
    Sign("pass", "pass", "✅", "✓", "#1f8547", _LIGHT, "The tests passed."),
    Sign("non-finite", "non-finite", "♾️", "∞", "#f5b041", _DARK, "A tensor is infinite or NaN."),
    Sign("inaccurate", "inaccurate", "🔶", "≈", "#f4a582", _DARK, "Finite, but too far from the original model."),
    Sign("import-error", "fails to import", "🚫", "✕", "#cc3d3d", _LIGHT, "It installs, and an import fails."),
    Sign("convert-error", "fails to convert", "🛑", "⊘", "#7a4bb8", _LIGHT, "Tracing, converting or quantizing fails."),
    Sign("error", "error", "❌", "■", "#b0501c", _LIGHT, "It imports, and a test fails."),
    Sign("timeout", "timeout", "⌛", "…", "#8a5a2b", _LIGHT, "A test did not end."),
    Sign("crash", "crash", "💥", "!", "#86204f", _LIGHT, "A test died of a signal."),
    Sign("conflict", "does not resolve", "⛔", "≠", "#4b5567", _LIGHT, "The requirements clash, so nothing installs."),
    Sign(
        "untestable",
        "untestable",
        "⬜",
        "/",
        "#c4c9d1",
        _DARK,
        "It could not be tried in full.",
    ),
    Sign("unknown", "unknown", "❔", "?", "#dcd3bd", _DARK, "Nothing was learnt."),
    Sign("stale", "stale", "🕓", "~", "#e3e0ea", _DARK, "Its versions or its tests have changed since it ran."),
    Sign("not-run", "not yet run", "·", "·", "#eceef1", _DARK, "There is no accepted result."),
]
PATCH = Sign("patch", "works with a patch", "🩹", "", _GREY, _LIGHT, "It passes with the workaround named.")
OLDER = Sign("older", "works with an older pin", "⏬", "", _GREY, _LIGHT, "One more package must be an older release.")
INFERRED = Sign("inferred", "inferred", "( )", "", _GREY, _LIGHT, "Not run. The runs around it agree.")
SIGNS = {sign.key: sign for sign in (*_OUTCOMES, PATCH, OLDER, INFERRED)}
_ERRORS = {"import": "import-error", **dict.fromkeys(("trace", "convert", "quantize"), "convert-error")}


@dataclass(frozen=True)
class Mark:
    first: Sign
    others: tuple[Sign, ...] = ()

    @property
    def signs(self) -> tuple[Sign, ...]:
        return self.first, *self.others

    @property
    def works(self) -> bool:
        return self.first.key == "pass" or PATCH in self.others or OLDER in self.others

    @functools.cached_property
    def classes(self) -> str:
        return " ".join(f"m-{sign.key}" for sign in self.signs)

    @property
    def symbol(self) -> str:
        return self.first.symbol

    @property
    def emoji(self) -> str:
        shown = "".join(sign.emoji for sign in self.signs if sign is not INFERRED)
        return f"({shown})" if INFERRED in self.others else shown

    @functools.cached_property
    def label(self) -> str:
        needs = " and ".join(sign.label.removeprefix("works with ") for sign in self.others if sign is not INFERRED)
        return f"{self.first.label}{needs and f'; works with {needs}'}{' (inferred)' * (INFERRED in self.others)}"


@functools.cache
def mark(status: str, stage: str = "", *, patch: bool = False, older: bool = False, inferred: bool = False) -> Mark:
    first = SIGNS[_ERRORS.get(stage, status) if status == "error" else status]
    return Mark(first, (PATCH,) * patch + (OLDER,) * older + (INFERRED,) * inferred)


def result_mark(result: CellResult, *, inferred: bool = False) -> Mark:
    return mark(result.status, result.stage, patch=bool(result.rescued_by), inferred=inferred)


def probe_mark(cell: CellResult, probe: ProbeResult) -> Mark:
    return mark(probe.status, probe.stage, patch=bool(probe_rescuers(cell, probe.probe)))


def entry_mark(entry: Entry) -> Mark:
    if entry.inferred:
        return result_mark(entry.inferred, inferred=True)
    result, working = entry.result, entry.working
    if result is None or result.stale:
        return mark("stale" if result else "not-run")
    if working is None or working is result:
        return result_mark(result)
    return mark(result.status, result.stage, patch=bool(working.rescued_by), older=True)


def view_mark(entry: Entry, probe: str = "", workaround: str = ANY_WORKAROUND) -> Mark:
    """Give the outcome of one probe (or of all that decide), with one workaround (or any, or none)."""
    result = entry.result
    is_whole = not probe and workaround == ANY_WORKAROUND
    if entry.inferred and not is_whole:  # a sweep infers only the verdict
        return mark("not-run")
    if result is None or result.stale or is_whole:
        return entry_mark(entry)
    own = _filtered_mark(result, probe, workaround)
    if entry.older and not own.works and (held := _filtered_mark(entry.older.unaffected, probe, workaround)).works:
        return mark(own.first.key, patch=PATCH in held.others, older=True)
    return own


def _filtered_mark(result: CellResult, probe: str, workaround: str) -> Mark:
    plain = [each for each in result.results if (each.probe == probe if probe else each.decides)]
    if not plain:
        return mark("not-run" if result.ran else result.status)
    worst = min(plain, key=lambda each: STATUSES.index(each.status))
    if workaround == ANY_WORKAROUND:
        return probe_mark(result, worst)
    return mark(
        worst.status, worst.stage, patch=status_with(workaround, plain, result.results) == "pass" != worst.status
    )


def probe_rescuers(result: CellResult, probe: str) -> list[str]:
    passes_plain = any(each.probe == probe and each.status == "pass" for each in result.results)
    return [] if passes_plain else passing_workarounds(probe, result.results)


def tally(marks: Iterable[Mark]) -> dict[Sign, int]:
    """Count each sign. The first signs add up to the number of marks."""
    counts = Counter(sign.key for each in marks for sign in each.signs)
    return {sign: counts[key] for key, sign in SIGNS.items() if counts[key]}
