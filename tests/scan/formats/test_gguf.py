import gguf
import numpy as np
import pytest
from scan.planting import INF, NAN, found, holding, write_gguf

from crosspin.errors import BadInput
from crosspin.scan import scan_file
from crosspin.scan.formats.gguf.blocks import FIELDS

TYPES = gguf.GGMLQuantizationType


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.gguf"


def test_floats(path):
    planted = {"half": holding(INF, (2, 3), np.float16), "single": holding(NAN), "double": holding(-INF, dtype=float)}
    assert found(write_gguf(path, clean=holding(1), ids=np.int32([-1]), **planted)) == [
        ("double", "weight", 0, 1, 0),
        ("half", "weight", 1, 0, 0),
        ("single", "weight", 0, 0, 1),
    ]
    assert scan_file(path).findings[0].shape == (2, 3)
    assert found(write_gguf(path, TYPES.BF16, w=gguf.quantize(holding(INF), TYPES.BF16))) == [("w", "weight", 1, 0, 0)]


@pytest.mark.parametrize("name", [*FIELDS, "NVFP4"])
def test_scales_agree_with_the_librarys_dequantizer(path, name):
    """Each block has all bits set in one pair of bytes, and is a tensor of its own."""
    size = gguf.GGML_QUANT_SIZES[TYPES[name]][1]
    blocks = {str(start): np.full((1, size), 0x11, np.uint8) for start in range(size - 1)}
    for start, block in blocks.items():
        block[0, int(start) : int(start) + 2] = 0xFF
    with np.errstate(all="ignore"):
        bad = {key for key, block in blocks.items() if not np.isfinite(gguf.dequantize(block, TYPES[name])).all()}
    assert {finding[0] for finding in found(write_gguf(path, TYPES[name], **blocks))} == bad
    assert bad or name == "NVFP4"


def test_a_scale_that_overflowed_in_a_large_tensor(path):
    weights = np.ones((1200, 1024), np.float32)
    weights[0, 0] = weights[-1, -1] = 1e9
    with np.errstate(over="ignore"):
        write_gguf(path, TYPES.Q8_0, w=gguf.quantize(weights, TYPES.Q8_0))
    [finding] = scan_file(path).findings
    assert (finding.kind, finding.shape, finding.posinf) == ("scale", (1200, 32), 2)


def test_unread(path):
    write_gguf(path, TYPES.IQ1_M, w=np.zeros((1, 56), np.uint8))
    assert scan_file(path).unread == ("w: the scales of the type IQ1_M",)
    write_gguf(path, options={"endianess": gguf.GGUFEndian.BIG}, w=holding(1))
    assert "big-endian" in scan_file(path).unread[0]
    path.write_bytes(write_gguf(path, w=holding(1)).read_bytes() + bytes(100))
    assert "after the last tensor" in scan_file(path).unread[0]


def test_a_list_longer_than_the_file(path):
    data = write_gguf(path, w=holding(1)).read_bytes()
    length = data.index(b"tokenizer.ggml.scores") + len(b"tokenizer.ggml.scores") + 8
    path.write_bytes(data[:length] + b"\xff" * 8 + data[length + 8 :])
    with pytest.raises(BadInput, match="past the end"):
        scan_file(path)
