"""Made-up results, for tests of what reads them."""

from crosspin.locking.model import Clash, Demand
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import judge
from crosspin.scan.finding import Finding

MASK = Finding(tensor="mask", kind="weight", dtype="float16", shape=(3,), posinf=0, neginf=2, nan=0, consumers=())


def probe(id="convert", status="pass", error=None, **fields):
    findings = (MASK,) if status == "non-finite" else ()
    fields = {"decides": "+" not in id, "stage": "convert", "findings": findings, **fields}
    return ProbeResult(probe=id, status=status, error=error, **fields)


def cell(axes, *probes, also=None, **fields):
    """With no probes, a conflict over the hub."""
    name = "-".join(f"{package}{version}" for package, version in axes.items())
    common = {"name": name, "matrix": "sample", "platform": "linux-x86_64", "python": "3.11", "cutoff": "2025-01-01"}
    common |= {"axes": axes, "versions": axes | (also or {})}
    if not probes:
        sides = tuple(Demand(asker=asker, allowed=(bound,)) for asker, bound in zip(axes, ("<1", ">=1")))  # noqa: B905
        clash = Clash(package="hub", sides=sides)
        return CellResult(**common | {"status": "conflict", "reason": "They clash.", "clash": clash} | fields)
    verdict = judge(probes)
    judged = {"status": verdict.status, "reason": verdict.reason, "rescued_by": verdict.rescued_by}
    return CellResult(**common | judged | {"results": probes} | fields)
