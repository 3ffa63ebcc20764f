import tracemalloc
import zipfile

import ml_dtypes
import numpy as np
import pytest
from scan.planting import INF, NAN, found, holding

from crosspin.errors import BadInput
from crosspin.scan import scan_file


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", [order + code for order in "<>" for code in ("f2", "f4", "f8", "c8", "c16")])
def test_types_and_orders(tmp_path, save, dtype):
    fortran = np.asfortranarray(holding(-INF, (3, 5), dtype))
    finite = {"clean": holding(1, dtype=dtype), "empty": np.zeros((0, 2), dtype), "ids": np.arange(3), "text": ["a"]}
    save(tmp_path / "m.npz", fortran=fortran, scalar=np.array(NAN, dtype), **finite)
    assert found(tmp_path / "m.npz") == [("fortran", "weight", 0, 1, 0), ("scalar", "weight", 0, 0, 1)]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions(tmp_path, version):
    with (tmp_path / "w.npy").open("wb") as file:
        np.lib.format.write_array(file, holding(INF), version)
    assert found(tmp_path / "w.npy") == [("w", "weight", 1, 0, 0)]


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.array([{"w": INF}]), "pickled objects"),
        (np.zeros(2, [("id", "i4"), ("value", "f4", 2)]), "unknown data type"),
        (holding(INF, dtype=ml_dtypes.bfloat16), "unknown data type"),  # NumPy saves it as raw bytes
    ],
)
def test_unread_arrays_do_not_hide_the_others(tmp_path, array, reason):
    np.savez(tmp_path / "m.npz", odd=array, w=holding(INF))
    scan = scan_file(tmp_path / "m.npz")
    assert [each.tensor for each in scan.findings] == ["w"]
    assert reason in scan.unread[0]


def test_what_follows_an_array_is_unread(tmp_path):
    with (tmp_path / "w.npy").open("wb") as file:
        np.save(file, holding(1))
        np.save(file, holding(INF))
    assert scan_file(tmp_path / "w.npy").unread == ("w: 144 bytes after the array",)


def test_other_members_are_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive:
        archive.writestr("model.onnx", b"data")
        archive.writestr("w.npy", b"data", zipfile.ZIP_BZIP2)
    assert sorted(scan_file(tmp_path / "m.npz").unread) == [
        "model.onnx: not an array",
        "w.npy: compressed with a method other than deflate",
    ]


def test_a_truncated_array(tmp_path):
    np.save(tmp_path / "w.npy", holding(1))
    (tmp_path / "w.npy").write_bytes((tmp_path / "w.npy").read_bytes()[:-1])
    with pytest.raises(BadInput, match="truncated"):
        scan_file(tmp_path / "w.npy")


def test_a_compressed_array_is_not_held_whole(tmp_path):
    array = np.zeros(16 << 20, np.float32)
    array[-1] = NAN
    np.savez_compressed(tmp_path / "m.npz", w=array)
    tracemalloc.start()
    try:
        assert found(tmp_path / "m.npz") == [("w", "weight", 0, 0, 1)]
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 4
    finally:
        tracemalloc.stop()
