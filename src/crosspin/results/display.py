"""Results as text for a terminal."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from crosspin.probes.libraries import libraries
from crosspin.results.compare import Change, Pair, cannot_be_compared, compare, label, same_outcome
from crosspin.results.failure import error_signature
from crosspin.results.model import STATUSES, CellResult, Culprit, ProbeResult
from crosspin.results.verdict import impact, is_unchecked
from crosspin.utils.text import count, first_line, shorten

_SHOWN_CHANGES = _SHOWN_TESTS = 20


def cell_lines(accepted: CellResult | None, result: CellResult) -> Iterator[str]:
    yield f"{result.name}: {label(result)}{_standing(accepted, result)}"
    shown = dict.fromkeys((*result.axes, *libraries().shown))
    versions = [f"{package} {result.versions[package]}" for package in shown if package in result.versions]
    yield f"  {', '.join([*versions, f'Python {result.python}'])}; cutoff {result.cutoff}"
    if result.reason:
        yield f"  {result.reason}"
    yield from _probe_lines(result.results, "  ", result.name)
    for run in result.forced_runs:
        rescue = f", rescued by {' or '.join(run.rescued_by)}" if run.rescued_by else ""
        yield f"  forced to {' '.join(run.forced)}, against a declared bound: {run.status}{rescue}"
        yield from _probe_lines(run.results, "    ", result.name) if run.results else [f"    {run.reason}"]
    if accepted and not result.has_unknown and (change := compare(accepted, result)):
        yield from change_lines(change)


def _standing(accepted: CellResult | None, result: CellResult) -> str:
    if accepted is None or result.has_unknown:
        return ""
    if cannot_be_compared(accepted, result):
        return f" (no change: the accepted outcome is from {accepted.platform})"
    where = "" if accepted.platform == result.platform else f" on {accepted.platform}; this platform has none"
    if not same_outcome(accepted, result):
        return f" (differs from the accepted outcome{where})"
    return f" (the accepted outcome{where})" if result.status == "pass" else f" (known: the accepted outcome{where})"


def _probe_lines(results: Sequence[ProbeResult], indent: str, cell: str) -> Iterator[str]:
    width = max((len(result.probe) for result in results), default=0)
    said: set[str] = set()
    for result in results:
        remarks = [
            "" if result.status == "pass" else f" at {result.stage}",
            f" ({describe_tests(result)})" if sum(result.tests.values()) > 1 else "",
            f": {impact(result)}" if impact(result) else "",
            " (parity not checked)" if is_unchecked(result) else "",
            " (advisory)" if result.advisory else "",
            _source(result) if result.reused_from not in (None, cell) else "",
        ]
        yield f"{indent}{result.probe:{width}}  {result.status}{''.join(remarks)}"
        for line in _details(result):
            if line not in said:  # probes often share a cause
                said.add(line)
                yield f"{indent}    {line}"


def describe_tests(result: ProbeResult) -> str:
    return ", ".join(f"{number:,} {outcome}" for outcome, number in result.tests.items())


def _source(result: ProbeResult) -> str:
    return f" ({'' if result.reused_whole else 'conversion '}measured in {result.reused_from})"


def _details(result: ProbeResult) -> Iterator[str]:
    for finding in result.findings[:3]:
        yield f"{finding.model}: {finding.describe()}" if finding.model else finding.describe()
        if finding.advice:
            yield finding.advice
    if result.error:
        yield first_line(result.error, 400)
    for check in result.checks:
        if check.status != "pass":
            same = error_signature(check.detail) == error_signature(result.error)
            yield f"{check.name}: {check.status}{'' if same else f'; {first_line(check.detail)}'}"
    yield from (f"Allowed: {each}" for each in result.allowed)
    yield from result.notes
    yield from (f"| {line}" for line in result.output.splitlines()[-8:])


def change_lines(change: Change) -> Iterator[str]:
    yield f"{change.kind:8}{change.name}: {f'{change.before} -> ' if change.before else ''}{change.after}"
    yield from (f"          {line}" for line in change.probes or filter(None, [change.reason]))
    if change.moved:
        yield f"          moved: {describe_moves(change.moved)}"


def describe_moves(moved: Mapping[str, tuple[str | None, str | None]]) -> str:
    return ", ".join(f"{package} {old or 'absent'} -> {new or 'absent'}" for package, (old, new) in moved.items())


def tally(results: Sequence[CellResult]) -> str:
    statuses = Counter(result.status for result in results)
    text = ", ".join(f"{statuses[status]:,} {status}" for status in STATUSES if statuses[status])
    rescued = sum(bool(result.rescued_by) for result in results)
    return f"{count(len(results), 'cell')}: {text}{f' ({rescued:,} rescued by a workaround)' if rescued else ''}"


def summary_lines(pairs: Sequence[Pair]) -> Iterator[str]:
    changes = [change for pair in pairs if (change := compare(*pair))]
    notable = [change for change in changes if change.kind != "new"]
    for change in notable[:_SHOWN_CHANGES]:
        yield from change_lines(change)
    kinds = Counter(change.kind for change in changes)
    standing = [f"{len(pairs) - len(changes):,} as accepted", *(f"{number:,} {kind}" for kind, number in kinds.items())]
    yield f"{tally([result for _, result in pairs])}. {', '.join(standing)}."
    if changes:
        yield "`crosspin diff` lists the differences, and `crosspin accept` makes these results the baseline."


def cells_by_failed_test(results: Iterable[CellResult]) -> dict[str, list[str]]:
    """The tests that fail in the most cells first."""
    cells: dict[str, dict[str, None]] = {}
    for result in results:
        for test in (test for probe in result.results if probe.decides for test in probe.failed_tests):
            cells.setdefault(test, {})[result.name] = None
    return {test: list(cells[test]) for test in sorted(cells, key=lambda test: -len(cells[test]))}


def failed_test_lines(results: Sequence[CellResult]) -> Iterator[str]:
    failed, ran = cells_by_failed_test(results), sum(bool(result.results) for result in results)
    if not failed:
        return
    shown = list(failed)[:_SHOWN_TESTS]
    width = max(map(len, [*shown, "Failed test"]))
    yield f"{'Failed test':{width}}  Cells"
    for test in shown:
        where = f"all {ran:,} that ran" if len(failed[test]) == ran > 1 else shorten(" ".join(failed[test]), 200)
        yield f"{test:{width}}  {where}"
    if len(failed) > len(shown):
        yield f"And {len(failed) - len(shown):,} more, which `crosspin report` lists."
    yield f"`crosspin log {failed[shown[0]][0]}` shows that cell's whole output."


def describe_culprits(cause: Sequence[Culprit], quoted: Callable[[str], str] = str) -> str:
    """Say which releases fail, which worked before them, and what avoids the failure."""
    after = " together with ".join(quoted(str(culprit)) for culprit in cause)
    before = " or ".join(quoted(str(Culprit(culprit.package, None, culprit.before))) for culprit in cause)
    avoiding = " or ".join(
        f"require {quoted(culprit.bound)}" if culprit.bound else f"remove {quoted(culprit.package)}"
        for culprit in cause
    )
    return f"It fails with {after}, and not with {before}. To avoid that, {avoiding}."
