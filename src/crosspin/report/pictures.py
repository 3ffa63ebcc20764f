"""The heat map and the badge, as SVG that needs no script, style sheet or particular font."""

from crosspin.report import wording
from crosspin.report.layout import wide_grid
from crosspin.report.marks import SIGNS, entry_mark, tally
from crosspin.report.table import Table
from crosspin.report.templating import render

_LETTER = 6.6  # pixels, generous for text of 11
_MARGIN = 16
_LEGEND_LINE = 20
_PARTLY = "#1f6fb5"


def render_heatmap(table: Table) -> str:
    grid = wide_grid(table)
    step = 15 if len(grid.columns) > 24 else 26
    left = _MARGIN + _widest([", ".join(grid.down), *(name for name, _ in grid.rows)]) + 8
    top = 78 + _widest(grid.columns)
    subtitle = wording.coverage(table)
    width = max(left + step * len(grid.columns), _MARGIN + _widest([subtitle, table.title * 2]), 480) + _MARGIN
    legend, x, y = [], _MARGIN, top + step * len(grid.rows) + _MARGIN
    counts = tally(entry_mark(entry) for _, row in grid.rows for entry in row if entry)
    for sign, number in counts.items():
        words = f"{sign.label} ({number:,})"
        length = 28 + _widest([words])
        if x + length > width:
            x, y = _MARGIN, y + _LEGEND_LINE
        legend.append((sign, words, x, y))
        x += length
    return render(
        "heatmap.svg",
        title=table.title,
        subtitle=subtitle,
        grid=grid,
        mark_of=entry_mark,
        legend=legend,
        step=step,
        margin=_MARGIN,
        left=left,
        top=top,
        width=width,
        height=y + _LEGEND_LINE + _MARGIN // 2,
    )


def render_badge(table: Table) -> str:
    """Counts plain passes only: a badge has no room to name a workaround."""
    statuses = [entry.result.status for entry in table.entries if entry.result and not entry.result.stale]
    passed, measured = statuses.count("pass"), len(statuses)
    words = f"{passed:,} of {measured:,} measured cells pass" if measured else "not yet run"
    fill = SIGNS["conflict"].fill
    if passed:
        fill = SIGNS["pass"].fill if passed == measured else _PARTLY
    return render("badge.svg", words=words, fill=fill, left=84, right=12 + _widest([words]))


def _widest(texts: list[str]) -> int:
    return round(_LETTER * max(map(len, texts), default=0))
