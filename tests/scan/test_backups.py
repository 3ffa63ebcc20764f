"""A compressed or renamed copy of a model keeps a folder from looking clean."""

import bz2
import gzip
import lzma
import pickle
import zlib

import pytest
from scan.planting import NAN, holding, write_safetensors

from crosspin.cli import main

RAW = holding(NAN, (64,)).tobytes()
PICKLED = pickle.dumps(holding(NAN))
COMPRESSED = {
    **{f"zlib-{level}": zlib.compress(PICKLED, level) for level in (1, 3, 6, 9)},
    "gzip": gzip.compress(PICKLED),
    "bz2": bz2.compress(PICKLED),
    "xz": lzma.compress(PICKLED),
    "lzma": lzma.compress(PICKLED, lzma.FORMAT_ALONE),
    "lz4": b"\x04\x22\x4d\x18" + RAW,
}


def status_beside_a_clean_model(folder, name, data):
    write_safetensors(folder / "clean.safetensors", w=holding(1))
    (folder / name).write_bytes(data)
    return main(["scan", str(folder)])


@pytest.mark.parametrize("name", ["m.joblib.bak", "yesterday.saved"])
@pytest.mark.parametrize("method", COMPRESSED)
def test_compressed_data_is_unread(tmp_path, name, method):
    assert status_beside_a_clean_model(tmp_path, name, COMPRESSED[method]) == 3


@pytest.mark.parametrize("name", ["m.pb.1", "m.bin~", "m.msgpack_old", "m.onnx.br", "M.PT.2024.orig", "m.model.bak"])
def test_a_models_name_with_an_addition_is_unread(tmp_path, name):
    assert status_beside_a_clean_model(tmp_path, name, RAW) == 3


def test_a_compressed_model_under_a_companions_name_is_unread(tmp_path):
    assert status_beside_a_clean_model(tmp_path, "model.json.gz", gzip.compress(b'{"learner": {}}')) == 3


HARMLESS = {
    "formula.tex": b"x^2 + y^2\n",
    "m.onnx.sha256": b"0a1b  m.onnx\n",
    "rows.json.gz": gzip.compress(b'{"rows": []}'),
    **dict.fromkeys(["m.onnx.sig", ".m.pkl.crc", "tokenizer.model.bak", "m.onnx.png.bak", "notes.bak"], RAW),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_other_files_raise_no_alarm(tmp_path, name):
    assert status_beside_a_clean_model(tmp_path, name, HARMLESS[name]) == 0
