"""Inference from a made-up table of a pair."""

import pytest
from support.results import cell, probe

from crosspin.answers.declared import Declared
from crosspin.answers.pairs.fixes import FixFinder
from crosspin.answers.pairs.ranges import false_ranges
from crosspin.answers.pairs.table import PairTable

GONE = "ImportError: cannot import name 'download' from 'hub'"


def run(library, dependency, error=None, names=("lib", "hub"), **fields):
    outcome = probe("use-transformers", "error" if error else "pass", error, origin=f"{names[0]}/core.py")
    return cell(dict(zip(names, (library, dependency), strict=True)), outcome, **fields)


TABLE = PairTable(
    [
        *(run(library, hub) for library in ("1.0.0", "1.4.0") for hub in ("0.1.0", "0.5.2")),
        *(run(library, hub, GONE) for library in ("1.0.0", "1.4.0") for hub in ("0.6.0", "0.9.0")),
        *(run("1.4.1", hub) for hub in ("0.1.0", "0.9.0")),
        *(run("2.0.3", hub, bounds={"lib": ("hub>=0.5",)}) for hub in ("0.5.2", "0.9.0")),
    ]
)


@pytest.mark.parametrize(
    ("library", "hub", "expected"),
    [
        ("1.0.0", "0.6.0", ("error", True)),
        ("1.2.0", "0.3.0", ("pass", False)),
        ("1.2.0", "0.7.0", ("error", False)),
        ("1.2.0", "0.5.9", None),  # between a pass and a failure
        ("1.9.0", "0.2.0", None),  # the next measured release rules it out
        ("2.0.4", "0.9.0", None),
        ("1.4.1", "0.9.1", None),
        ("0.9.0", "0.1.0", None),
    ],
)
def test_what_follows_from_the_runs(library, hub, expected):
    outcome = TABLE.outcome(library, hub)
    assert (outcome and (outcome.cell.status, outcome.measured)) == expected


def test_a_failure_that_a_third_package_explains_is_not_the_pairs():
    error = "ImportError: cannot import name 'Cache' from 'other'"
    dragged = PairTable(
        [run("1.0.0", "0.1.0", also={"other": "1.0"}), run("1.0.0", "0.2.0", error, also={"other": "2.0"})]
    )
    held = PairTable(
        [run("1.0.0", "0.1.0", also={"other": "1.0"}), run("1.0.0", "0.2.0", error, also={"other": "1.0"})]
    )
    assert dragged.outcome("1.0.0", "0.2.0") is None
    assert held.outcome("1.0.0", "0.2.0").cell.status == "error"


@pytest.mark.parametrize(
    ("declared", "counts"), [("other==2.0.0", True), ("other~=2.0.0", True), ("other~=2.0", False), ("other>=2", False)]
)
def test_a_package_that_the_dependency_holds_to_one_minor_is_part_of_it(declared, counts):
    error, bounds = "ModuleNotFoundError: No module named 'other.ops'", {"hub": (declared,)}
    failed = run("1.0.0", "0.2.0", error, also={"other": "2.0.0"}, bounds=bounds)
    table = PairTable([run("1.0.0", "0.1.0", also={"other": "1.0.0"}), failed])
    assert table.outcome("1.0.0", "0.2.0") == ((failed, True) if counts else None)


def test_a_bound_ends_at_the_last_pass_if_the_next_release_could_not_be_tested():
    untestable = cell({"lib": "1.0.0", "hub": "0.2.0"}, probe("use-transformers", "untestable", "It needs a GPU."))
    (found,) = false_ranges(PairTable([run("1.0.0", "0.1.0"), untestable, run("1.0.0", "0.3.0", GONE)]))
    assert found.holds == "<0.2.0"


def test_a_false_range_comes_with_the_bound_that_holds():
    (found,) = false_ranges(TABLE)
    assert (found.releases, found.declared, found.holds, found.errors) == ("1.0.0 to 1.4.0", "", "<0.6.0", (GONE,))


def test_mending_one_pair_breaks_no_other():
    names = ("tool", "hub")
    tool = PairTable(
        [
            run("3.0.0", "0.5.2", "TypeError: too old", names),
            *(run("3.0.0", hub, names=names) for hub in ("0.6.0", "0.9.0")),
        ]
    )
    given = {"lib": "1.4.0", "hub": "0.6.0", "tool": "3.0.0"}
    mender = FixFinder([TABLE, tool], Declared([], {}), given, TABLE.versions | {"tool": ["3.0.0"]})
    assert mender.mend(given, ())[0] == given | {"lib": "1.4.1"}
    assert mender.mend(given, ["lib"]) == []


def test_an_upgrade_beats_a_nearer_downgrade():
    given = {"lib": "1.0.0", "hub": "0.6.0"}
    first, *_ = FixFinder([TABLE], Declared([], {}), given, TABLE.versions).mend(given, ())
    assert first == {"lib": "1.4.1", "hub": "0.6.0"}


def test_a_bound_holds_for_an_unknown_release_only_if_both_neighbours_agree():
    known = [run(f"0.{n}.1", f"2.{n}.1", bounds={"lib": (f"hub==2.{n}.1",)}) for n in (4, 5)]
    declared = Declared(known, {})
    assert not list(declared.breaches({"lib": "0.5.0", "hub": "2.5.0"}))
    assert list(declared.breaches({"lib": "0.5.0", "hub": "2.2.0"}))
    assert list(declared.breaches({"lib": "0.5.1", "hub": "2.5.0"}))


def test_a_hole_takes_in_the_patches_that_were_not_run():
    errors = {"0.1.0": None, "0.2.1": GONE, "0.3.0": GONE, "0.3.1": None}
    (found,) = false_ranges(PairTable([run("1.0.0", hub, error) for hub, error in errors.items()]))
    assert found.holds == "!=0.2.*,!=0.3.0"


def test_a_hole_takes_in_the_minors_that_were_not_run():
    errors = {"0.1.0": None, "0.2.0": GONE, "0.5.0": GONE, "0.7.0": None}
    (found,) = false_ranges(PairTable([run("1.0.0", hub, error) for hub, error in errors.items()]))
    assert found.holds == "!=0.2.*,!=0.3.*,!=0.4.*,!=0.5.*"
