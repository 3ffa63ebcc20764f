import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scan.planting import DTYPES, INF, NAN, found, write_safetensors

from crosspin.scan import floats, scan_file
from crosspin.scan.storage import CHUNK_BYTES, PIECE_BYTES, InFile, InMemory
from crosspin.scan.tally import Tally, tally

TYPES = {item.name: item for item in vars(floats).values() if isinstance(item, floats.FloatType)}
EDGES = [INF, -INF, NAN, -NAN, 0.0, -0.0, 65280.0, 65504.0, 65519.99, 65520.0, -65520.0, 65536.0]


def by_numpy(array):
    with np.errstate(all="ignore"):
        wide = array.astype(np.float64)
        # A lone power of two is a scale, which nothing casts to float16.
        lost = np.isfinite(wide) & np.isinf(wide.astype(np.float16)) & (array.dtype.name != "float8_e8m0fnu")
    counts = [int(np.sum(mask)) for mask in (wide == INF, wide == -INF, np.isnan(wide), lost)]
    return Tally(*counts, float(np.abs(wide[lost]).max(initial=0)))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(data=st.data())
def test_counts_equal_numpys(tmp_path_factory, dtype, data):
    bits = np.dtype(f"u{dtype.itemsize}")
    with np.errstate(all="ignore"):
        edges = np.array(EDGES).astype(dtype).view(bits)
    near_edges = np.concatenate([edges - 1, edges, edges + 1]).tolist()
    elements = st.sampled_from(near_edges) | st.integers(0, np.iinfo(bits).max)
    array = data.draw(arrays(bits, st.integers(0, 70), elements=elements)).view(dtype)
    scan = scan_file(write_safetensors(tmp_path_factory.getbasetemp() / "counts.safetensors", w=array))
    expected = by_numpy(array)
    assert [(item.dtype, item.posinf, item.neginf, item.nan) for item in scan.findings] == (
        [(dtype.name, expected.posinf, expected.neginf, expected.nan)] if expected.non_finite else []
    )
    assert [(item.count, item.largest) for item in scan.warnings] == (
        [(expected.overflowing, expected.largest)] if expected.overflowing else []
    )


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype.itemsize <= 2], ids=str)
def test_every_bit_pattern(dtype):
    array = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    assert tally(InMemory(array.tobytes()).chunks(TYPES[dtype.name]), TYPES[dtype.name]) == by_numpy(array)


def test_values_on_both_sides_of_every_seam(tmp_path):
    array = np.zeros(PIECE_BYTES // 2 + 5, np.float16)
    array[[0, CHUNK_BYTES // 2 - 1, PIECE_BYTES // 2 - 1]] = INF
    array[[CHUNK_BYTES // 2, PIECE_BYTES // 2]] = -INF
    array[-1] = NAN
    assert found(write_safetensors(tmp_path / "m.safetensors", w=array)) == [("w", "weight", 3, 2, 1)]


def test_unaligned_data(tmp_path):
    (tmp_path / "data").write_bytes(b"x" + np.float32([1, -INF]).tobytes())
    assert tally(InFile(tmp_path / "data", 1, 8).chunks(floats.FLOAT32), floats.FLOAT32) == Tally(neginf=1)
