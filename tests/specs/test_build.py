from crosspin.locking.model import Request
from crosspin.probes.catalogue import Adjustment
from crosspin.probes.ids import ProbeId
from crosspin.specs.build import CellSettings, build_cell
from crosspin.specs.model import ProbeSpec

BASE = Request(python="3.11", platform="linux-x86_64", cutoff="2025-01-01T00:00:00Z", pins=("acme==1.0",))
OLD_NUMPY = (Adjustment("acme<2", ("numpy<2",)),)


def build(needs=(), adjust=(), defaults=(), **settings):
    probe = ProbeSpec(id=ProbeId("convert"), test="", source="", needs=needs, adjust=adjust)
    return build_cell("acme10", BASE, {"acme": "1.0"}, [probe], CellSettings(**settings), defaults=defaults)


def test_a_pin_overrules_the_toolchain_and_the_needs():
    assert build(needs=("acme", "six"), toolchain=("acme==3", "torch==2")).request.toolchain == ("six", "torch==2")


def test_a_probes_adjustment_gives_way_to_a_version_in_the_matrix_but_not_to_a_bare_name():
    assert build(adjust=OLD_NUMPY, toolchain=("numpy",)).request.toolchain == ("numpy<2",)
    assert build(adjust=OLD_NUMPY, toolchain=("numpy==2.3",)).request.toolchain == ("numpy==2.3",)


def test_an_adjustment_applies_only_where_its_requirement_is_met():
    assert build(adjust=(Adjustment("acme>=2", ("numpy<2",)),)).request.toolchain == ()


def test_a_default_is_installed_only_if_it_is_needed():
    request = build(needs=("torch",), defaults=("torch==2", "numpy==1")).request
    assert (request.toolchain, request.constraints) == (("torch==2",), ("numpy==1",))


def test_only_the_named_releases_are_built_from_source():
    assert build(from_source=("acme==1.0", "six", "torch==2")).request.from_source == ("acme", "six")
    assert build(from_source=("acme==2.0",)).request.from_source == ()
