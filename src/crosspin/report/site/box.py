"""The data behind the front page's box. The verdicts are worked out here, and the page's script looks them up."""

import itertools
import json
from collections.abc import Sequence

from crosspin.answers.causes import plain_error
from crosspin.answers.declared import Declared
from crosspin.answers.matching import ending, wordings_of
from crosspin.answers.nearest import Suggester, install_command
from crosspin.answers.pairs.table import IMPORT, PairTable
from crosspin.answers.pasted.environment import BROUGHT_IN
from crosspin.answers.pins import pins_of, pip_command
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.versions import grid_axes
from crosspin.probes.catalogue import workaround_files, workaround_use
from crosspin.probes.ids import split_workarounds
from crosspin.probes.libraries import libraries
from crosspin.report.site.errors import KnownError
from crosspin.report.site.page import Page
from crosspin.report.site.pairs import pair_path
from crosspin.report.site.tables import cell_path
from crosspin.report.table import Table
from crosspin.report.templating import workaround_code
from crosspin.results.model import CellResult
from crosspin.utils.requirements import package_of, specifier_of

Json = dict[str, object]


def box_script(known: ResultSet, tables: Sequence[Table], errors: Sequence[KnownError], pages: Sequence[Page]) -> str:
    """A script and not JSON, so that the site also works from a folder."""
    by_name = {table.matrix.name: table for table in tables if table.is_first}
    jobs = _jobs(known, by_name)
    packages = {axis for each in known.every_result for axis in each.axes}
    declared, facts = Declared(known.every_result, {}), libraries()
    data = {
        "packages": sorted(packages),
        "aliases": facts.aliases | facts.nicknames | facts.stand_ins,
        "notable": facts.notable,
        "undeclared": facts.undeclared,
        "broughtIn": sorted(BROUGHT_IN),
        "pairs": [_pair(each, by_name[each.name]) for each in known.pairs],
        "bounds": {package: _bounds(declared, package) for package in sorted(packages)},
        "jobs": jobs,
        "errors": [_error(each) for each in errors],
        "workarounds": {name: [workaround_use(name), workaround_code(name)] for name in sorted(workaround_files())},
        "pages": [[each.title, each.path, each.kind] for each in pages if each.kind],
    }
    return f"window.crosspinData = JSON.parse({json.dumps(json.dumps(data, separators=(',', ':')))});\n"


def _pair(pair: PairTable, table: Table) -> Json:
    """For each release of the library, runs of columns with the same cell."""
    rows, columns = ([each for each in table.releases[name] if pair.covers(name, each)] for name in pair.packages)
    numbers = {cell.name: number for number, cell in enumerate(pair.results)}
    grid = []
    for row in rows:
        outcomes = (pair.outcome(row, column) for column in columns)
        cells = (numbers[each.cell.name] if each else -1 for each in outcomes)
        grid.append([[number, len(list(run))] for number, run in itertools.groupby(cells)])
    needs = [each for job in libraries().jobs if job.name == pair.job != IMPORT for each in job.packages]
    return {
        "packages": pair.packages,
        "job": pair.job,
        "needs": needs,
        "path": pair_path(table),
        "releases": [rows, columns],
        "cells": [[each.status, _said(each), *each.axes.values()] for each in pair.results],
        "grid": grid,
    }


def _said(cell: CellResult) -> str:
    return (plain_error(cell.results[0]) if cell.ran else "") or cell.reason


def _bounds(declared: Declared, package: str) -> list[object]:
    by_release = declared.bounds_of(package).items()
    return [[release, {package_of(each): str(specifier_of(each)) for each in bounds}] for release, bounds in by_release]


def _jobs(known: ResultSet, tables: dict[str, Table]) -> list[Json]:
    """A project's own table is a job by itself."""
    named = [
        (job.name, job.packages, [each for each in job.tables if each in known.matrices]) for job in libraries().jobs
    ]
    taken = {name for _, _, names in named for name in names}
    own = [
        (tables[name].title, grid_axes(results), [name])
        for name, results in known.matrices.items()
        if name not in taken
    ]
    main = max(known.matrices, key=lambda name: len(known.matrices[name]), default="")
    jobs: list[Json] = []
    for name, packages, names in (*named, *own):
        results = [each for matrix in names for each in known.matrices[matrix]]
        if results:
            suggester = Suggester(results)
            cells = [_cell(each, tables[each.matrix], suggester) for each in results]
            jobs.append(
                {
                    "name": name,
                    "packages": packages,
                    "isMain": main in names,
                    "axes": grid_axes(results),
                    "cells": cells,
                }
            )
    return jobs


def _cell(cell: CellResult, table: Table, suggester: Suggester) -> Json:
    nearest = suggester.for_cell(cell) if cell.status != "pass" else None
    return {
        "status": cell.status,
        "reason": cell.reason,
        "path": cell_path(table, cell.name),
        "axes": list(cell.axes),
        "pins": pins_of(cell) if cell.ran else cell.axes,
        "install": install_command(nearest) if nearest and nearest is not cell else "",
        "workarounds": split_workarounds(nearest.rescued_by[-1]) if nearest and nearest.rescued_by else [],
    }


def _error(error: KnownError) -> Json:
    found, fix = error.explanation, error.explanation.fix
    return {
        "wordings": wordings_of(found.message),
        "ending": ending(found.message),
        "words": error.signature.words,
        "file": error.signature.file,
        "importer": error.signature.importer,
        "path": error.path,
        "message": found.message,
        "cause": found.cause,
        "affected": found.affected,
        "install": pip_command(fix.pins) if fix and fix.changes else "",
        "alternatives": [pip_command(each.pins) for each in found.alternatives],
        "workarounds": [name for each in fix.workarounds for name in split_workarounds(each)] if fix else [],
    }
