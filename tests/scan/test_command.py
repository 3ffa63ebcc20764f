import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from onnx import TensorProto
from onnx.helper import make_node
from onnx.numpy_helper import from_array
from scan.coreml_models import write_weight
from scan.planting import INF, holding, write_onnx, write_safetensors

from crosspin.cli import main
from crosspin.scan import model_files, scan_file
from crosspin.scan.formats import MODULE_BY_SUFFIX


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_safetensors(tmp_path / "clean.safetensors", w=holding(1))
    write_safetensors(tmp_path / "large.safetensors", w=holding(1e6))
    write_onnx(tmp_path / "inf.onnx", [make_node("Add", ["x", "w"], ["y"])], [from_array(holding(INF), "w")])
    write_onnx(tmp_path / "newer.onnx", initializers=[TensorProto(name="w", data_type=99)])
    (tmp_path / "damaged.tflite").write_bytes(b"not a model")
    (tmp_path / "weights.pt").write_bytes(b"\x80\x04.")
    (tmp_path / "notes.txt").write_text("no model")
    (tmp_path / "empty").mkdir()


@pytest.mark.parametrize(
    ("paths", "status", "text"),
    [
        ("clean.safetensors", 0, "clean.safetensors: clean"),
        ("large.safetensors", 0, "warning: w (weight, float32, 4) would overflow in float16"),
        ("inf.onnx", 1, "w (weight, float32, 4) holds 1 +inf, used by Add (y)"),
        ("newer.onnx", 3, "incomplete, with 0 non-finite tensors in the part that was read\n  not read: w"),
        ("newer.onnx inf.onnx", 1, "holds 1 +inf"),
        ("damaged.tflite inf.onnx", 2, "holds 1 +inf"),
        ("weights.pt", 3, "not read: a checkpoint in the format from before PyTorch 1.6"),
        ("notes.txt", 2, "not a model format"),
        ("absent.onnx", 2, "no such file"),
        ("empty", 2, "no model in this folder"),
        pytest.param("n" * 5000, 2, "too long", id="long name"),
    ],
)
def test_exit_status_and_message(capsys, paths, status, text):
    assert main(["scan", *paths.split()]) == status
    assert text in "".join(capsys.readouterr())


def test_json(capsys):
    assert main(["scan", "--json", ".", "inf.onnx"]) == 2
    report = json.loads(capsys.readouterr().out)
    files = {file["path"]: file for file in report["files"]}
    assert (report["schema"], len(report["files"])) == (1, 5)
    assert [error["path"] for error in report["errors"]] == ["damaged.tflite"]
    assert (files["newer.onnx"]["complete"], files["newer.onnx"]["format"]) == (False, "onnx")
    [finding] = files["inf.onnx"]["findings"]
    keys = ["tensor", "kind", "dtype", "shape", "posinf", "neginf", "nan", "consumers"]
    assert [finding[key] for key in keys] == ["w", "weight", "float32", [4], 1, 0, 0, ["Add (y)"]]


@pytest.mark.parametrize("suffix", MODULE_BY_SUFFIX)
def test_pointers_pipes_and_empty_files(tmp_path, capsys, suffix):
    (tmp_path / f"pointer{suffix}").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    (tmp_path / f"nothing{suffix}").touch()
    os.mkfifo(tmp_path / f"pipe{suffix}")
    for name, message in {"pointer": "git lfs pull", "nothing": "truncated", "pipe": "not a regular file"}.items():
        assert main(["scan", name + suffix]) == 2
        assert message in capsys.readouterr().err


def test_names_cannot_steer_the_terminal(tmp_path, capsys):
    write_safetensors(tmp_path / "m.safetensors", **{"\x1b[2J\nm: clean": holding(INF)})
    main(["scan", "m.safetensors"])
    assert capsys.readouterr().out.splitlines()[1].startswith("  \\x1b[2J\\nm: clean (weight")


def test_a_package_is_one_model_and_a_link_loop_is_harmless(tmp_path):
    package = tmp_path / "empty" / "deep" / "m.mlpackage"
    (package / "Data").mkdir(parents=True)
    (package / "Data" / "model.mlmodel").touch()
    (tmp_path / "empty" / "loop").symlink_to(tmp_path / "empty")
    assert list(model_files(tmp_path / "empty")) == list(model_files(package)) == [package]


def test_threads(tmp_path):
    paths = [tmp_path / "inf.onnx", tmp_path / "large.safetensors"] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scan_file, paths)) == list(map(scan_file, paths))


def test_only_schemas_are_imported_and_only_when_needed(tmp_path):
    write_weight(tmp_path / "m.mlpackage", INF)
    script = """
import pathlib, sys, crosspin.scan
assert "numpy" not in sys.modules
assert all(crosspin.scan.scan_file(pathlib.Path(name)).findings for name in ("m.mlpackage", "inf.onnx"))
assert not {"coremltools", "onnx", "tflite"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
