from hypothesis import given
from hypothesis import strategies as st
from support.results import cell, probe

from crosspin.answers.causes import causes
from crosspin.answers.result_sets import SHIPPED, read_matrices
from crosspin.answers.rules import derive_rules

OUTCOMES = [(probe(),), (probe(status="non-finite"),), (probe(status="error", error="ImportError: no a"),), ()]
VERSIONS = st.sampled_from(["1.0.0", "1.0.1", "1.1.0", "1.2", "2.0.0"])


def assert_none_contradicted(results):
    for rule in derive_rules(results, limit=1000):
        covered = [each for each in results if all(condition.holds(each) for condition in rule.region.conditions)]
        tried = [each for each in covered if each.results or rule.cause.status == "conflict"]
        tried = [each for each in tried if each.status != "untestable"]
        assert [each.name for each in tried if rule.cause not in causes(each)] == [], str(rule)
        assert len(tried) == rule.region.cells, str(rule)


@given(st.dictionaries(st.tuples(VERSIONS, VERSIONS), st.sampled_from(OUTCOMES)))
def test_no_cell_contradicts_a_rule(outcomes):
    assert_none_contradicted([cell({"a": a, "b": b}, *probes) for (a, b), probes in outcomes.items()])


def test_no_accepted_cell_contradicts_a_rule():
    matrices = read_matrices(SHIPPED, "linux-x86_64")
    assert derive_rules(matrices["coreml"])
    for results in matrices.values():
        assert_none_contradicted(results)


def test_a_rectangle_of_failures_is_one_rule():
    versions = ["1.0.0", "1.1.0", "1.2.0", "1.3.0"]
    results = [cell({"a": a, "b": b}, *OUTCOMES[2 * (a < "1.2" <= b)]) for a in versions for b in versions]
    (rule,) = derive_rules(results)
    assert (str(rule), rule.region.cells) == ("a <=1.1 with b >=1.2: ImportError: no a", 4)
