import struct
from pathlib import Path

import pytest
from scan.planting import INF, found

from crosspin.scan import scan_file

PROGRAMS = Path(__file__).parents[1] / "from_executorch"


def counts(path):
    return sorted(each[1:] for each in found(path))


def edited(name, old, new, folder):
    content = (PROGRAMS / name).read_bytes()
    assert content.count(old) == 1
    (folder / name).write_bytes(content.replace(old, new))
    return folder / name


@pytest.mark.parametrize("name", ["portable.pte", "xnnpack.pte", "inline.pte"])
def test_weights_wherever_they_lie(name):
    assert counts(PROGRAMS / name) == [("weight", 0, 0, 1), ("weight", 1, 0, 0)]


def test_half_precision():
    (finding,) = scan_file(PROGRAMS / "half.pte").findings
    assert (finding.dtype, finding.shape, finding.neginf) == ("float16", (3, 4), 1)


def test_a_fill_value_counts_and_a_clamps_bound_does_not():
    (finding,) = scan_file(PROGRAMS / "masking.pte").findings
    assert (finding.neginf, finding.consumers) == (1, ("aten::scalar_tensor",))


def test_a_scale(tmp_path):
    assert counts(PROGRAMS / "int8.pte") == []
    path = edited("int8.pte", struct.pack("<f", 0.75), struct.pack("<f", INF), tmp_path)
    assert counts(path) == [("scale", 1, 0, 0)]


def test_other_backends_and_external_weights_are_unread(tmp_path):
    assert ".ptd" in scan_file(PROGRAMS / "external.pte").unread[0]
    path = edited("xnnpack.pte", b"XnnpackBackend", b"AnotherBackend", tmp_path)
    assert scan_file(path).unread == ("the part that is delegated to AnotherBackend",)
