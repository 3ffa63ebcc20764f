"""A night as JUnit XML. A regression is a failure, an outage is an error, and a known failure is skipped."""

from xml.etree import ElementTree

from crosspin.results.compare import label
from crosspin.results.display import describe_culprits
from crosspin.results.model import CellResult
from crosspin.utils.text import printable
from crosspin.workflows.nightly.model import News, Night
from crosspin.workflows.nightly.summary import moves

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF))


def render_junit(night: Night) -> bytes:
    suite = ElementTree.Element("testsuite", name="crosspin")

    def add(group: str, name: str, kind: str, message: str, details: str = "", seconds: float = 0) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name, time=str(seconds))
        if kind:
            ElementTree.SubElement(case, kind, message=message).text = details

    news = {each.change.name: each for each in night.news}
    for result in night.results:
        add(result.matrix, result.name, *_verdict(result, news.get(result.name)), result.duration)
    for name in night.postponed:
        add("postponed", name, "skipped", "left for the next nightly run")
    for name in night.audit.checked:
        differences = [str(each) for each in night.audit.mismatches if each.cell == name]
        add("audit", name, "failure" if differences else "", "differs when run without reuse", "\n".join(differences))
    for name in night.audit.unknown:
        add("audit", name, "error", "could not be run again")
    if night.outage:
        add("crosspin", "lock", "error", night.outage)
    suite.attrib |= {"tests": str(len(suite))} | {
        key: str(len(suite.findall(f"*/{tag}"))) for key, tag in _COUNTED.items()
    }
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    return printable(ElementTree.tostring(suites, "unicode")).translate(_NOT_IN_XML).encode()


def _verdict(result: CellResult, news: News | None) -> tuple[str, str, str]:
    """The element's tag, message and text."""
    if result.flaky:
        return "skipped", f"flaky: {label(result)}, but also {result.flaky}", result.reason
    if news and news.change.kind == "broke":
        causes = map(describe_culprits, result.causes)
        details = [*causes, *news.change.probes, result.reason, f"moved: {moves(news) or 'nothing'}", news.command]
        return "failure", f"{news.change.before} -> {news.change.after}", "\n".join(details)
    if result.has_unknown:
        return "error", "unknown", result.reason
    standing = news.change.kind if news else "known"
    return "" if result.status == "pass" else "skipped", f"{standing}: {label(result)}", result.reason
