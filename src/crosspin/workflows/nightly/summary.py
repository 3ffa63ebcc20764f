"""A night in Markdown. Each function yields blocks."""

from collections.abc import Iterator, Mapping, Sequence

from crosspin.report import markup
from crosspin.report.markup import code
from crosspin.results.compare import label
from crosspin.results.display import describe_culprits, describe_moves
from crosspin.results.failure import error_signature
from crosspin.utils.text import count
from crosspin.workflows.nightly.blame import Cause
from crosspin.workflows.nightly.model import News, Night

# A pull request's text holds 65,536 characters. junit.xml has every cell in full.
_GROUPS, _DETAILED, _LISTED = 8, 3, 40
_SECTIONS = {
    "broke": "Broke",
    "fixed": "Fixed",
    "changed": "Changed, but neither broke nor fixed",
    "new": "New",
    "unknown": "Unknown, because of an outage",
}


def render_summary(night: Night) -> str:
    return "\n\n".join(filter(None, _blocks(night))) + "\n"


def headline(night: Night) -> str:
    if broke := night.of_kind("broke"):
        causes = [" and ".join(map(str, cause)) for cause in night.cells_by_cause][:_DETAILED]
        return f"Regression: {count(len(broke), 'cell')} broke{' with ' if causes else ''}{', '.join(causes)}"
    if night.audit.mismatches:
        return "The audit failed: a reused result was wrong"
    return "Outage: some cells could not be tried" if night.exit_status else "No regression"


def moves(news: News, packages: Sequence[str] | None = None) -> str:
    moved = news.change.moved
    return describe_moves({package: moved[package] for package in packages or moved})


def _blocks(night: Night) -> Iterator[str]:
    yield f"# {headline(night)}"
    if night.outage:
        yield f"This says nothing about any version, and no accepted result changed: {code(night.outage)}"
    changed = {each.change.name for each in night.news}
    known = sum(each.status != "pass" and each.name not in changed and not each.flaky for each in night.results)
    yield (
        f"Cutoff {night.cutoff}. {count(len(night.results), 'cell')} compared with the accepted results, "
        f"of which {len(night.ran):,} ran just now. {count(known, 'known failure')}."
    )
    if night.waiting:
        yield f"{count(night.waiting, 'cell')} of large tables did not get tonight's releases yet."
    if night.of_kind("broke"):
        yield "The job fails until you fix or exclude this, or run `crosspin nightly` and then `crosspin accept`."
    for kind, title in _SECTIONS.items():
        if news := night.of_kind(kind):
            yield f"## {title} ({len(news):,})"
            yield from _groups(news, night.causes, detailed=kind == "broke")
    if night.flaky:
        yield f"## Flaky ({len(night.flaky):,})"
        yield "Two runs of one lock disagreed. These are not accepted, and run again next time."
        yield markup.bullets(
            f"{code(each.name)}: {label(each)}, but also {code(each.flaky)}" for each in night.flaky[:_LISTED]
        )
    if night.postponed:
        yield f"## Left for the next run ({len(night.postponed):,})"
        yield _names(night.postponed)
    if night.prereleases:
        yield "## Early warning: pre-releases and git branches"
        yield "These are not in the table, and do not fail the job."
        yield markup.bullets(
            f"{code(each.name)}: {label(each)} {code(each.reason) if each.reason else ''}".strip()
            for each in night.prereleases
        )
    if night.audit.checked or night.audit.unknown:
        yield "## Audit"
        checked = count(len(night.audit.checked), "cell")
        yield f"{checked} ran again without reuse; {len(night.audit.unknown):,} could not."
        yield markup.bullets(f"Mismatch, entry dropped: {code(str(each))}" for each in night.audit.mismatches[:_LISTED])


def _groups(news: list[News], causes: Mapping[str, list[Cause]], *, detailed: bool) -> Iterator[str]:
    groups: dict[object, list[News]] = {}
    for each in news:
        change = each.change
        blamed = causes.get(change.name) or each.suspects
        groups.setdefault((change.before, change.after, error_signature(change.reason), *blamed), []).append(each)
    ordered = sorted(groups.values(), key=len, reverse=True)
    for group in ordered[:_GROUPS]:
        change = group[0].change
        before = f"{change.before} to " if change.before else ""
        yield f"### {count(len(group), 'cell')}: {markup.text(before + change.after)}"
        yield markup.bullets(map(code, (change.probes or tuple(filter(None, [change.reason])))[:_DETAILED]))
        if measured := causes.get(change.name):
            yield from (describe_culprits(cause, code) for cause in measured)
        elif group[0].suspects:
            yield f"Likely cause, not shown by a run: {code(moves(group[0], group[0].suspects))}"
        for each in group[: _DETAILED * detailed]:
            yield f"{code(each.change.name)}. Moved in its lock: {code(moves(each) or 'nothing')}"
            yield markup.block([each.command], "sh")
        yield _names([each.change.name for each in group[_DETAILED * detailed :]])
    if rest := [each.change.name for group in ordered[_GROUPS:] for each in group]:
        yield f"### {count(len(rest), 'cell')}: for other reasons"
        yield _names(rest)


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(code, names[:_LISTED])) + more
