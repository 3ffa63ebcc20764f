"""The facts behind the front page's box. They are worked out by the code of `check` and `explain`."""

import itertools
import json
from collections.abc import Iterator, Sequence

from crosspin.answers import complaints, matching, versions
from crosspin.answers.declared import Declared
from crosspin.answers.error_lookup import KnownError
from crosspin.answers.explanation import Explanation, Fix
from crosspin.answers.pairs import fixes
from crosspin.answers.pairs.table import IMPORT, PairTable
from crosspin.answers.pairs.verdict import missing_bound, what_it_said
from crosspin.answers.pasted import frames
from crosspin.answers.pasted.environment import BROUGHT_IN, Environment
from crosspin.answers.question import known_packages
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.wording import USE, fails_in_use, job_sentence
from crosspin.probes.catalogue import workaround_files, workaround_use
from crosspin.probes.ids import split_workarounds
from crosspin.probes.libraries import libraries
from crosspin.report.site.box_jobs import Json, jobs_of
from crosspin.report.site.errors import Explained, error_path
from crosspin.report.site.page import CELLS, Link
from crosspin.report.site.pairs import pair_path
from crosspin.report.table import Table
from crosspin.report.templating import workaround_code
from crosspin.results.model import STATUSES


def box_script(known: ResultSet, tables: Sequence[Table], errors: Explained, links: Sequence[Link]) -> str:
    """Write a script and not JSON, so that the site also works from a folder."""
    by_name, facts = {table.matrix.name: table for table in tables if table.is_first}, libraries()
    axes = {axis for result in known.every_result for axis in result.axes}
    releases = {package: _releases(package, known, tables) for package in sorted(axes)}
    jobs = jobs_of(known)
    lacking = [package for packages in facts.undeclared.values() for package in packages]
    data = {
        "packages": sorted(known_packages((known,))),
        "releases": releases,
        "working": {package: known.working(package) for package in sorted({*known_packages((known,)), *lacking})},
        "pairs": [_pair(pair, releases, by_name[pair.name]) for pair in known.pairs],
        "declared": _declared(Declared(known.every_result, {}), releases),
        "jobs": jobs,
        "errors": [_error(error, explanation) for error, explanation in errors.items()],
        "folders": {name: f"{CELLS}/{table.slug}" for name, table in by_name.items()},
        "platform": tables[0].platform,
        "sentences": dict(
            _sentences([IMPORT, USE, *(pair.job for pair in known.pairs), *(str(job["name"]) for job in jobs)])
        ),
        "workarounds": {name: [workaround_use(name), workaround_code(name)] for name in sorted(workaround_files())},
        "links": links,
        **_rules(),
    }
    return f"window.crosspinData = JSON.parse({json.dumps(json.dumps(data, separators=(',', ':')))});\n"


def _rules() -> Json:
    """Give what holds whatever the results are."""
    facts = libraries()
    return {
        "use": USE,
        "aliases": facts.aliases,
        "nicknames": facts.nicknames,
        "standIns": facts.stand_ins,
        "notable": facts.notable,
        "undeclared": facts.undeclared,
        "builtFor": facts.built_for,
        "followers": facts.followers,
        "firstWheels": facts.first_wheels,
        "broughtIn": sorted(BROUGHT_IN),
        "statuses": STATUSES,
        "costs": {
            "upgrade": versions.UPGRADE,
            "newMajor": versions.NEW_MAJOR,
            "downgrade": versions.DOWNGRADE,
            "newMajorOfALibrary": versions.NEW_MAJOR_OF_A_LIBRARY,
        },
        "maxChanges": fixes.MAX_CHANGES,
        "keptStates": fixes.KEPT_STATES,
        "notLibraries": frames.NOT_LIBRARIES,
        "maxComplaints": complaints.MAX_COMPLAINTS,
        "patterns": {
            "frames": frames.FRAME_OR_RAISED,
            "varying": matching.VARYING,
            "complaints": complaints.COMPLAINTS,
            "complaining": complaints.COMPLAINING,
        },
    }


def _sentences(jobs: Sequence[str]) -> Iterator[tuple[str, str]]:
    for job, status, basis, assumed in itertools.product(jobs, STATUSES, ("measured", "inferred"), (False, True)):
        yield f"{job} {status} {basis}{' assumed' * assumed}", job_sentence(job, status, basis, assumed)


def _releases(package: str, known: ResultSet, tables: Sequence[Table]) -> list[str]:
    listed = (release for table in tables for release in table.releases.get(package, ()))
    ran = (version for result in known.every_result if (version := versions.version_in(result, package)))
    return versions.ordered([*listed, *ran])


def _pair(pair: PairTable, releases: dict[str, list[str]], table: Table) -> Json:
    """For each release of the library, give stretches of the dependency's releases that have the same run."""
    numbers = {cell.name: number for number, cell in enumerate(pair.results)}
    rows = {}
    for row in (release for release in releases[pair.library] if pair.covers(pair.library, release)):
        outcomes = (pair.outcome(row, column) for column in releases[pair.dependency])
        cells = (numbers[outcome.cell.name] if outcome else -1 for outcome in outcomes)
        rows[row] = [[number, len(list(stretch))] for number, stretch in itertools.groupby(cells)]
    return {
        "packages": pair.packages,
        "job": pair.job,
        "needs": [name for job in libraries().jobs if job.name == pair.job != IMPORT for name in job.packages],
        "path": pair_path(table),
        "matrix": pair.name,
        "runs": [
            [
                cell.name,
                cell.status,
                what_it_said(cell),
                cell.python * cell.ran,
                *cell.axes.values(),
                int(fails_in_use(cell)),
            ]
            for cell in pair.results
        ],
        "rows": rows,
        "needsBound": [
            row for row in rows if pair.job == IMPORT and any(missing_bound(pair, Environment({pair.library: row})))
        ],
    }


def _declared(declared: Declared, releases: dict[str, list[str]]) -> Json:
    """By package and release, give the bounds. Neighbouring releases with the same go together."""
    found: Json = {}
    for asker in declared.askers:
        listed = versions.ordered([*releases.get(asker, ()), *declared.releases(asker)])
        groups = itertools.groupby(listed, lambda release: declared.bounds(asker, release))  # noqa: B023
        found[asker] = [[list(group), *bounds] for bounds, group in groups if bounds.specifiers]
    return found


def _error(error: KnownError, found: Explanation) -> Json:
    match = error.match
    exports = (export.architecture for probe in match.probes if (export := probe.id.export))
    return {
        **match.signature._asdict(),
        "wordings": list(match.wordings),
        "ending": match.ending,
        "words": list(match.words),
        "packages": error.packages,
        "architectures": [] if error.packages else list(dict.fromkeys(exports)),
        "path": error_path(error),
        "message": found.message,
        "cause": found.cause,
        "fixes": [_fix(fix) for fix in (found.fix, *found.alternatives) if fix],
    }


def _fix(fix: Fix) -> Json:
    workarounds = [name for joined in fix.workarounds for name in split_workarounds(joined)]
    return {"pins": fix.pins, "moved": fix.moved or fix.pins, "changes": fix.changes, "workarounds": workarounds}
