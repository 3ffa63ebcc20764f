import numpy as np
import pytest
from scan.planting import INF, NAN, found, holding, write_safetensors

from crosspin.errors import BadInput
from crosspin.scan import scan_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.safetensors"


def test_planted_values_among_clean_tensors(path):
    clean = {"clean": holding(1), "integers": np.int16([0x7C00, -1]), "empty": np.zeros((0, 3), np.float16)}
    assert found(write_safetensors(path, **clean)) == []
    planted = {"scalar": np.array(-INF), "weight_scale": holding(INF), "complex": holding(NAN, dtype=np.complex64)}
    assert found(write_safetensors(path, **clean, **planted)) == [
        ("complex", "weight", 0, 0, 1),
        ("scalar", "weight", 0, 1, 0),
        ("weight_scale", "scale", 1, 0, 0),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data + b"more", "truncated or damaged"),
        (lambda data: b"\xff" * 8 + data[8:], "the header should take"),
        (lambda data: data.replace(b"[4]", b"[9]"), "truncated or damaged"),
        (lambda data: data.replace(b"F32", b"F33"), "F33"),
    ],
)
def test_damage(path, change, message):
    path.write_bytes(change(write_safetensors(path, w=holding(1)).read_bytes()))
    with pytest.raises(BadInput, match=message):
        scan_file(path)
