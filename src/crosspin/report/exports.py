"""The tables for programs and spreadsheets."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from crosspin.report.marks import entry_mark, probe_rescuers
from crosspin.report.table import Entry, Table
from crosspin.results.model import SCHEMA, CellResult, ProbeResult
from crosspin.results.verdict import describe
from crosspin.utils.text import printable

_COLUMNS = (
    *("matrix", "platform", "cell", "pins", "status", "rescued_by", "stage", "reason", "cutoff", "date", "basis"),
    *("probe", "mark"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_json(tables: Sequence[Table]) -> str:
    """In the form of `crosspin run --json`."""
    return msgspec.json.encode(
        {"schema": SCHEMA, "cells": [each for table in tables for each in (*table.all_results, *table.inferred)]}
    ).decode()


class Row(NamedTuple):
    """One mark of a page."""

    table: Table
    versions: Mapping[str, str]
    mark: str  # its label
    result: CellResult | None  # of the run that it stands on
    name: str = ""
    probe: ProbeResult | None = None  # if it stands for only one
    is_inferred: bool = False


def entry_rows(table: Table, entries: Iterable[Entry]) -> list[Row]:
    return [
        Row(table, entry.versions, entry_mark(entry).label, entry.inferred or entry.result, entry.name)
        for entry in entries
    ]


def as_csv(rows: Iterable[Row]) -> str:
    """Versions stand as `name==version`, or a spreadsheet would read 4.30 as 4.3."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for row in rows:
        pins = " ".join(f"{package}=={version}" for package, version in row.versions.items())
        fields = [row.table.matrix.name, row.table.platform, row.name, pins, *_outcome(row)]
        writer.writerow(map(_as_text, [*fields, row.probe.probe if row.probe else "", row.mark]))
    return text.getvalue()


def _outcome(row: Row) -> list[str]:
    result, probe = row.result, row.probe
    if result is None:
        return [""] * 7
    own, rescuers = (probe, probe_rescuers(result, probe.probe)) if probe else (result, result.rescued_by)
    status, reason = "stale" if result.stale else own.status, describe(probe) if probe else result.reason
    basis = "inferred" if row.is_inferred else result.basis
    return [status, " ".join(rescuers), own.stage, reason, result.cutoff, result.date, basis]


def _as_text(value: str) -> str:
    value = printable(value).strip()
    return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
