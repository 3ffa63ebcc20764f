"""The tables for programs and spreadsheets."""

import csv
import io
from collections.abc import Sequence

import msgspec

from crosspin.report.table import Table
from crosspin.results.model import SCHEMA
from crosspin.utils.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_json(tables: Sequence[Table]) -> str:
    """In the form of `crosspin run --json`."""
    return msgspec.json.encode(
        {"schema": SCHEMA, "cells": [each for table in tables for each in (*table.all_results, *table.inferred)]}
    ).decode()


def as_csv(tables: Sequence[Table]) -> str:
    """Versions stand as `name==version`, or a spreadsheet would read 4.30 as 4.3."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        ["matrix", "platform", "cell", "pins", "status", "rescued_by", "stage", "reason", "cutoff", "date", "basis"]
    )
    for result in (each for table in tables for each in (*table.all_results, *table.inferred)):
        pins = " ".join(f"{package}=={version}" for package, version in result.axes.items())
        outcome = ["stale" if result.stale else result.status, " ".join(result.rescued_by), result.stage, result.reason]
        row = [result.matrix, result.platform, result.name, pins, *outcome, result.cutoff, result.date, result.basis]
        writer.writerow(map(_as_text, row))
    return text.getvalue()


def _as_text(value: str) -> str:
    value = printable(value).strip()
    return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
