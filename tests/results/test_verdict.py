import pytest
from support.results import cell, probe

from crosspin.results.compare import compare, exit_status

X = {"x": "1.0"}
PASS, ERROR = cell(X, probe()), cell(X, probe(status="error", error="ImportError: no a"))
RESCUED = cell(X, probe(status="non-finite"), probe("convert+patch"))
UNKNOWN = cell(X, probe(status="unknown"))


def test_the_worst_deciding_probe_decides():
    advisory = probe("note", "crash", advisory=True, decides=False)
    assert cell(X, probe("a", "non-finite"), probe("b", "error"), advisory).status == "error"


def test_a_workaround_rescues_only_if_every_deciding_probe_then_passes():
    assert RESCUED.rescued_by == ("patch",)
    assert cell(X, *RESCUED.results, probe("other", "error")).rescued_by == ()


@pytest.mark.parametrize(
    ("accepted", "result", "kind", "status"),
    [
        (PASS, PASS, None, 0),
        (ERROR, ERROR, None, 0),
        (None, PASS, "new", 0),
        (None, ERROR, "new", 1),
        (PASS, RESCUED, "broke", 1),
        (RESCUED, ERROR, "broke", 1),
        (ERROR, PASS, "fixed", 1),
        (ERROR, cell(X, probe(status="error", error="ImportError: no b")), "changed", 1),
        (PASS, UNKNOWN, "unknown", 3),
    ],
)
def test_comparing_with_the_accepted_result(accepted, result, kind, status):
    change = compare(accepted, result)
    assert (change and change.kind) == kind
    assert exit_status([(accepted, result)]) == status


def test_strict_fails_a_known_failure():
    assert exit_status([(ERROR, ERROR)], strict=True) == 1
