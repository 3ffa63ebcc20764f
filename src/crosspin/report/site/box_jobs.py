"""The facts of each job's tables, for the box: those that `check` would ask, by which axes a text names."""

import itertools
from collections.abc import Sequence

from crosspin.answers.evidence import Evidence, select_evidence
from crosspin.answers.facts import Span
from crosspin.answers.nearest import deciding_versions
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pins import pins_of
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.suggestion import pins_for, workarounds_of
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import Job, libraries
from crosspin.results.model import CellResult

Json = dict[str, object]
_FEW_AXES = 4  # with more, the box answers only a text that names them all


def jobs_of(known: ResultSet) -> list[Json]:
    """List the built-in jobs or, for a project's own tables, the one job of passing its tests."""
    if not any(name in known.matrices for job in libraries().jobs for name in job.tables):
        axes = [axis for axes in known.axes.values() for axis in axes if axis != PYTHON]
        return [{"name": "this project", "packages": axes, "isMain": False, "toolchain": None, **_choices(known)}]
    main = max(known.matrices, key=lambda name: len(known.matrices[name]), default="")
    return [
        {
            "name": job.name,
            "packages": job.packages,
            "isMain": main in job.tables,
            "toolchain": _toolchain(known, job),
            **_choices(known.only(job.tables)),
        }
        for job in libraries().jobs
        if job.packages
    ]


def _toolchain(known: ResultSet, job: Job) -> Json | None:
    table = known.only((job.toolchain_table,))
    varied = sorted({PYTHON, *(axis for result in table.every_result for axis in result.axes)})
    named = Environment(dict.fromkeys(varied, "0"))
    evidence = select_evidence([table], named, [job.toolchain_probe]) if table.matrices else None
    return {"varied": varied, **_table(evidence)} if evidence else None


def _choices(known: ResultSet) -> Json:
    named = {
        tuple(sorted(some))
        for axes in known.axes.values()
        for size in range(1 if len(axes) <= _FEW_AXES else len(axes), len(axes) + 1)
        for some in itertools.combinations(axes, size)
    }
    chosen = {some: select_evidence([known], Environment(dict.fromkeys(some, "0"))) for some in sorted(named)}
    return {
        "axes": sorted({axis for some in named for axis in some}),
        "tables": {" ".join(some): _table(evidence) if evidence else None for some, evidence in chosen.items()},
    }


def _table(evidence: Evidence) -> Json:
    """A fact gives the numbers of its run and of its spans."""
    spans: dict[tuple[str, Span], int] = {}
    runs: dict[str, tuple[int, CellResult]] = {}

    def number_of(cell: CellResult) -> int:
        return runs.setdefault(cell.name, (len(runs), cell))[0]

    facts = [
        [
            number_of(fact.cell),
            int(bool(fact.doubt)),
            fact.pinned,
            *(spans.setdefault(span, len(spans)) for span in fact.region.items()),
        ]
        for fact in evidence.facts()
    ]
    starts = [evidence.suggester.nearest(deciding_versions(cell)) for _, cell in runs.values()]
    fixes: Sequence[int | None] = [number_of(cell) if cell else None for cell in starts]
    return {
        "axes": evidence.axes,
        "relevant": evidence.relevant,
        "needed": evidence.needed,
        "isWhole": not evidence.unjudged,
        "spans": [[package, *span] for package, span in spans],
        "facts": facts,
        "fixes": fixes,
        "runs": [_run(cell, evidence) for _, cell in runs.values()],
    }


def _run(cell: CellResult, evidence: Evidence) -> list[object]:
    versions = pins_of(cell, evidence.relevant) if cell.ran else cell.axes
    held = [versions.get(package, "") for package in evidence.relevant]
    pins = list(pins_for(cell, evidence)) if cell.works else []
    return [cell.matrix, cell.name, cell.status, cell.reason, cell.python * cell.ran, held, pins, workarounds_of(cell)]
