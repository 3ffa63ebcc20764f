import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support.results import cell, probe

from crosspin.results.model import STATUSES, Check
from crosspin.results.store import Store

PROBES = st.builds(
    probe,
    st.sampled_from(["a", "b", "b+patch"]),
    st.sampled_from(STATUSES[1:]),
    st.none() | st.text(),
    duration=st.floats(0, 1000),
    notes=st.tuples(st.text()),
)
CELLS = st.builds(
    lambda minor, probes: cell({"x": f"1.{minor}"}, *probes), st.integers(0, 99), st.lists(PROBES, min_size=1)
)


@settings(max_examples=40)
@given(st.lists(CELLS, unique_by=lambda each: each.name, max_size=4))
def test_results_come_back_whole(tmp_path_factory, cells):
    reports = tmp_path_factory.mktemp("reports")
    store = Store(reports, "linux-x86_64")
    for each in cells:
        store.save(each)
    store.accept(cells)
    again, expected = Store(reports, "linux-x86_64"), {each.name: each for each in cells}
    assert again.accepted("sample") == expected
    assert {each.name: each for each in again.all_latest()} == expected


COMPARED = Check(name="parity-fp16", status="pass")


@pytest.mark.parametrize(
    ("fields", "status", "reason"),
    [
        ({"checks": (COMPARED,)}, "pass", ""),
        ({"checks": (COMPARED,), "facts": {"left_out": "pixel_values"}}, "untestable", "without pixel_values"),
        ({"checks": (COMPARED, replace(COMPARED, status="untestable", detail="no acos"))}, "untestable", "(no acos)"),
        ({}, "untestable", "not compared"),
    ],
)
def test_a_stored_export_passes_only_if_it_was_whole_and_compared(tmp_path, fields, status, reason):
    stored = cell({"x": "1.0"}, probe("onnx-script:llava", **fields))
    Store(tmp_path, "linux-x86_64").save(stored)
    Store(tmp_path, "linux-x86_64").accept([stored])
    store = Store(tmp_path, "linux-x86_64")
    for opened in (store.latest(stored.name), store.accepted("sample")[stored.name]):
        assert (opened.status, opened.results[0].checks) == (status, stored.results[0].checks)
        assert reason in opened.reason


def test_unknown_never_replaces_a_real_result(tmp_path):
    store, real = Store(tmp_path, "linux-x86_64"), cell({"x": "1.0"}, probe())
    store.save(real)
    store.save(replace(real, status="unknown", results=()))
    assert store.latest(real.name) == real
