"""What a made-up table says of versions that it did not run."""

import pytest
from support.results import cell, probe

from crosspin.answers.facts import Compiler, look_up


def run(lib, status="pass", torch="2.5.0", **pinned):
    return cell({"lib": lib, **pinned}, probe(status=status), also={"torch": torch})


HUB = "huggingface-hub"
RESULTS = [
    *(run(lib) for lib in ("1.0.2", "1.3.0")),
    *(run(lib, "error") for lib in ("1.5.0", "1.7.0")),
    run("1.5.0", **{HUB: "0.25.2"}),
    cell({"lib": "1.3.1"}),
    run("1.0.2", torch="2.7.0"),
    run("1.0.2", "crash", torch="2.2.0"),
]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ({"lib": "1.0.0"}, "pass"),
        ({"lib": "1.2.0"}, "pass"),
        ({"lib": "1.3.1"}, "conflict"),
        ({"lib": "1.3.2"}, "pass"),  # the clash is that one patch's
        ({"lib": "1.4.0"}, None),
        ({"lib": "1.6.0"}, "error"),
        ({"lib": "1.8.0"}, None),
        ({"lib": "1.5.0"}, "error"),
        ({"lib": "1.5.0", HUB: "0.20.0"}, "pass"),
        ({"lib": "1.5.0", HUB: "0.26.0"}, "error"),
        ({"lib": "1.0.2", "torch": "2.2.1"}, "crash"),
        ({"lib": "1.3.0", "torch": "2.6.0"}, "pass"),
        ({"lib": "1.3.0", "torch": "2.2.1"}, None),  # another cell fails on that torch
        ({"lib": "1.3.0", "torch": "2.8.0"}, None),
        ({"lib": "1.7.0", "torch": "2.2.1"}, "error"),
    ],
)
def test_the_first_fact_that_fits(versions, expected):
    fact = look_up(Compiler(RESULTS, ["lib"], ["torch"]).facts(), versions)
    assert (fact.cell.status if fact and not fact.doubt else None) == expected


def test_a_pass_needs_every_value_of_an_axis_that_the_text_leaves_out():
    outcomes = {"3.11": "pass", "3.12": "pass", "3.13": "error"}
    results = [cell({"lib": "1.0.0", "python": python}, probe(status=status)) for python, status in outcomes.items()]
    assert look_up(Compiler(results, ["lib"], []).facts(), {"lib": "1.0.0"}).doubt
