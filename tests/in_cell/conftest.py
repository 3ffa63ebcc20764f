"""Tests of the cell side that need a real toolchain. They run in a cell's environment, with `src` on the path."""

import json

import pytest

from crosspin.cell.fixture import Probe


@pytest.fixture
def probe(tmp_path):
    return Probe("under-test", tmp_path)


@pytest.fixture
def events(tmp_path):
    """Returns the events of one kind that the probe has logged so far."""

    def read(kind):
        lines = (tmp_path / "events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    return read
