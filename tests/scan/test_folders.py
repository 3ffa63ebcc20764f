"""A folder exits 0 only if all that looks like a model was read, and ordinary folders do exit 0."""

import gzip
import hashlib
import io
import json
import pickle
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx.numpy_helper import from_array
from scan.coreml_models import dense, network, write_spec, write_weight
from scan.planting import INF, holding, write_gguf, write_onnx, write_safetensors

from crosspin.cli import main
from crosspin.errors import BadInput
from crosspin.scan import model_files, scan_file

HERE = Path(__file__).parent
RAW = holding(INF, (64,)).tobytes()
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        " + bytes(100)


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models").mkdir()
    write_safetensors(tmp_path / "models" / "clean.safetensors", w=holding(1))
    return tmp_path / "models"


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def status(folder):
    return main(["scan", str(folder)])


def listed(folder):
    return [path.relative_to(folder).as_posix() for path in model_files(folder)]


def unread(folder):
    return {Path(scan.path).name: scan.unread[0] for scan in map(scan_file, model_files(folder)) if not scan.complete}


def write_external(path, value, location):
    options = {"save_as_external_data": True, "location": location, "size_threshold": 0}
    return write_onnx(path, initializers=[from_array(holding(value), "w")], **options)


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model.weights.h5", RAW)
    return buffer.getvalue()


def tarred():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("model.onnx"))
    return buffer.getvalue()


def test_linked_folders_are_followed_once(models, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    write_safetensors(tmp_path / "elsewhere" / "bad.safetensors", w=holding(INF))
    for name in ("a", "b"):
        (models / name).symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(models)
    assert listed(models) == ["clean.safetensors", "a/bad.safetensors"]
    assert status(models) == 1


@pytest.mark.parametrize("name", ["m.safetensors", "m.mlpackage", "unet", "model.safetensors.index.json"])
@pytest.mark.parametrize("loop", [False, True])
def test_dangling_links(models, name, loop):
    (models / name).symlink_to(name if loop else "gone")
    assert "which is missing" in unread(models)[name]
    assert status(models) == 3


@pytest.mark.parametrize("name", ["model.safetensors.index.json", "model.safetensors.index.fp16.json"])
def test_an_index_with_a_missing_shard(models, name):
    put(models / name, json.dumps({"weight_map": {"w": "clean.safetensors", "v": "rest.safetensors"}}).encode())
    assert unread(models) == {name: "the shard rest.safetensors is missing"}
    assert status(models) == 3
    write_safetensors(models / "rest.safetensors", v=holding(1))
    assert status(models) == 0


@pytest.mark.parametrize(
    ("text", "message"), [(b'{"weight_map": {"w"', "damaged"), (b'{"weight_map": {"w": "../m.bin"}}', "outside")]
)
def test_a_bad_index(models, text, message):
    with pytest.raises(BadInput, match=message):
        scan_file(put(models / "model.index.json", text))
    assert status(models) == 2


@pytest.mark.parametrize(
    ("present", "missing"),
    [
        (["00001-of-00003", "00003-of-00003"], "00002-of-00003"),
        (["00001-of-000002"], "00002-of-000002"),
        (["00000-of-00002"], "00001-of-00002"),
        (["2-of-2"], "1-of-2"),
    ],
)
def test_a_gap_among_shards(models, present, missing):
    for numbers in present:
        write_safetensors(models / f"m-{numbers}.safetensors", w=holding(1))
    assert list(unread(models)) == [f"m-{missing}.safetensors"]
    assert status(models) == 3
    write_safetensors(models / f"m-{missing}.safetensors", w=holding(1))
    assert status(models) == 0


LOOKALIKES = {
    **dict.fromkeys(["m.bin", "m.ckpt", "m.h5", "m.msgpack", "m.ptd", "m.ort", "m.engine", "m.PB", "m.model"], RAW),
    **dict.fromkeys(["m.onnx_data", "m.onnx.data", "onnx__MatMul_7", "layer.0.weight", "weights"], RAW),
    **dict.fromkeys(["m.safetensors.part", "blobs/0a1b.incomplete", "m.gguf.crdownload"], b""),
    **dict.fromkeys(["m.mlmodelc/weights/weight.bin", "saved/variables/variables.data-00000-of-00001"], RAW),
    **dict.fromkeys(["m.zip", "m.keras", "m.pt2", "zip.renamed"], zipped()),
    "m.tar.gz": gzip.compress(tarred()),
    "tar.renamed": tarred(),
    "m.pkl": pickle.dumps({"w": INF}),
    "pickle.renamed": pickle.dumps({"w": INF}),
    "hdf5.renamed": b"\x89HDF\r\n\x1a\n",
    "openvino.xml": b'<?xml version="1.0"?>\n<net name="m" version="7"></net>',
    "pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "large.unheard-of": np.full(1 << 18, 0.1, np.float32).tobytes(),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_are_listed_as_unread(models, name):
    put(models / name, LOOKALIKES[name])
    assert len(unread(models)) == 1
    assert status(models) == 3


def write_network(path):
    builder = network()
    dense(builder, "dense", holding(INF, (4, 4)))
    write_spec(path, builder.spec)


WRITERS = {
    "m.safetensors": lambda path: write_safetensors(path, w=holding(INF)),
    "m.onnx": lambda path: write_onnx(path, initializers=[from_array(holding(INF), "w")]),
    "m.mlmodel": write_network,
    "m.tflite": lambda path: shutil.copy(HERE / "from_tensorflow" / "trailing_nan.tflite", path),
    "m.npy": lambda path: np.save(path, holding(INF)),
    "m.npz": lambda path: np.savez(path, w=holding(INF)),
    "m.gguf": lambda path: write_gguf(path, w=holding(INF)),
    "m.bin": lambda path: shutil.copy(HERE / "from_torch" / "module.pt", path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_bad_model_is_found_under_any_name(models, name):
    path = models / name
    WRITERS[name](path)
    expected = scan_file(path)
    for other in (name, "model", "m.bak", "m.bin", "m.safetensors", "m.json", "._m"):
        path = path.rename(models / other)
        assert (scan_file(path).format, status(models)) == (expected.format, 1), other


def test_companions_raise_no_alarm(models):
    texts = ["README.md", "LICENSE", ".gitattributes", "config.json", "config.pbtxt", "merges.txt", "pom.xml"]
    for name in [*texts, "lib/site-packages/editable.pth", ".cache/huggingface/download/m.safetensors.metadata"]:
        put(models / name, "Caf\u00e9\n".encode() * 200)
    for name in ["tokenizer.model", "sample.png", "runs/events.out.tfevents.1.host", ".git/lfs/objects/m.bin"]:
        put(models / name, RAW * 5000)
    put(models / "other.model", b"\n\x0e\n\x05<unk>\x15\x00\x00\x00\x00\x18\x02")
    put(models / "vocab.txt.gz", gzip.compress(b"a b"))
    put(models / "search.index.json", b"[1, 2]")
    (models / "notes.md").symlink_to("gone")
    shutil.copy(HERE / "from_torch" / "training_args.bin", models)
    assert listed(models) == ["clean.safetensors", "training_args.bin"]
    assert status(models) == 0


@pytest.mark.parametrize("location", ["m.onnx_data", "weights.bin", "weights"])
def test_external_data_belongs_to_the_model_that_uses_it(models, location):
    write_external(models / "m.onnx", 1, location)
    assert (listed(models), status(models)) == (["clean.safetensors", "m.onnx"], 0)
    (models / "m.onnx").unlink()
    assert (list(unread(models)), status(models)) == ([location], 3)


def test_weights_in_and_outside_a_package(models):
    package = write_weight(models / "m.mlpackage", 1)
    shutil.copytree(package / "Data" / "com.apple.CoreML", models / "unpacked")
    assert status(models) == 0
    put(package / "Data" / "com.apple.CoreML" / "weights" / "more.bin", RAW)
    assert unread(models) == {"m.mlpackage": "weights/more.bin: the model does not use this file"}


def test_a_folder_from_a_mac(models):
    write_weight(models / "m.mlpackage", 1)
    names = ["._clean.safetensors", "._m.mlpackage", "._m.bin", "._m.index.json", "._m.part", ".DS_Store"]
    for name in [*names, "__MACOSX/m.mlpackage/._Data", "m.mlpackage/Data/com.apple.CoreML/weights/._weight.bin"]:
        put(models / name, APPLE_DOUBLE)
    assert (listed(models), status(models)) == (["clean.safetensors", "m.mlpackage"], 0)


@pytest.mark.parametrize("given", ["hub", "hub/models--a--b", "hub/models--a--b/snapshots/0f"])
@pytest.mark.parametrize(("value", "expected"), [(1, 0), (INF, 1)])
def test_the_hubs_cache(models, tmp_path, given, value, expected):
    write_weight(models / "m.mlpackage", value)
    write_external(models / "m.onnx", value, "m.onnx_data")
    put(models / "tokenizer.model", RAW)
    repository = tmp_path / "hub" / "models--a--b"
    for file in [file for file in models.rglob("*") if file.is_file()]:
        link = repository / "snapshots" / "0f" / file.relative_to(models)
        blob = put(repository / "blobs" / hashlib.sha256(file.read_bytes()).hexdigest(), file.read_bytes())
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(Path("../" * len(link.parent.relative_to(repository).parts), "blobs", blob.name))
    put(repository / "refs" / "main", b"0f")
    put(repository / ".no_exist" / "0f" / "pytorch_model.bin", b"")
    put(tmp_path / "hub" / ".locks" / "models--a--b" / "0a.lock", b"")
    scans = {path.name: len(scan_file(path).findings) for path in model_files(tmp_path / given)}
    assert scans == {"clean.safetensors": 0, "m.mlpackage": expected, "m.onnx": expected}
    assert status(tmp_path / given) == expected


def test_a_blob_that_no_snapshot_links_to_is_scanned(models):
    (models / "blobs").mkdir()
    write_safetensors(models / "blobs" / "0a1b", w=holding(INF))
    assert status(models) == 1


def test_a_name_cannot_climb_from_a_links_target(models, tmp_path):
    model = write_external(models / "m.onnx", INF, "0123456789")
    model.write_bytes(model.read_bytes().replace(b"0123456789", b"sub/../out"))
    (models / "0123456789").rename(tmp_path / "out")
    (tmp_path / "target").mkdir()
    (models / "sub").symlink_to(tmp_path / "target")
    with pytest.raises(BadInput, match="out is missing"):
        scan_file(model)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("m.textproto", b"ir_version: 10"),
        ("m.onnxjson", b'{"irVersion": "10"}'),
        ("m.pkl.z", b"x\x9c\x00\x01"),
        ("m.p", pickle.dumps({"w": [INF]}, protocol=0)),
        (".m.safetensors.icloud", b"bplist00"),
    ],
)
def test_a_model_in_a_rare_form_is_listed_as_unread(models, name, data):
    put(models / name, data)
    assert list(unread(models)) == [name]


def test_a_model_that_was_copied_into_a_package_is_read(models):
    write_safetensors(put(models / "m.mlpackage/Manifest.json", b"{}").with_name("w.safetensors"), w=holding(INF))
    assert listed(models) == ["clean.safetensors", "m.mlpackage", "m.mlpackage/w.safetensors"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("model.json", b'{\n  "ir_version": "10"'), ("m.safetensors?download=true", b"Not found"), ("w.f32", RAW)],
)
def test_a_model_under_an_unusual_name_is_not_passed_over(models, name, content):
    put(models / name, content)
    assert status(models) in (2, 3)


def test_a_pipeline_that_lacks_the_weights_of_a_part(models):
    for name in ("model_index.json", "unet/config.json", "scheduler/scheduler_config.json"):
        put(models / name, b"{}")
    assert unread(models) == {"model_index.json": "the weights of unet are missing"}
    write_safetensors(models / "unet/model.safetensors", w=holding(1))
    assert status(models) == 0


def test_a_pipeline_that_lacks_the_folder_of_a_part(models):
    put(models / "model_index.json", b'{"unet": ["diffusers", "UNet2DModel"], "safety_checker": [null, null]}')
    assert unread(models) == {"model_index.json": "the weights of unet are missing"}
