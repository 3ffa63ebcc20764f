"""A folder that declares a model is clean only if it has that model's weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx.numpy_helper import from_array
from scan.planting import INF, holding, write_onnx, write_safetensors

from crosspin import api
from crosspin.scan import model_files

FROM_TORCH = Path(__file__).parent / "from_torch"
BERT = {"model_type": "bert", "architectures": ["BertModel"], "hidden_size": 4}
LORA = {"peft_type": "LORA", "base_model_name_or_path": "bert", "r": 8}
DENSE = {"in_features": 4, "out_features": 2, "activation_function": "Tanh"}
UNET = {"_class_name": "UNet2DModel", "_diffusers_version": "0.30.0"}
WHOLE = {"config.json": BERT, "model.safetensors": "weights"}


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def build(top, files):
    writers = {
        "weights": lambda path: write_safetensors(path, w=holding(1)),
        "empty": write_safetensors,
        "onnx": lambda path: write_onnx(path, initializers=[from_array(holding(1), "w")]),
        "array": lambda path: np.save(path, holding(1)),
        "arguments": lambda path: shutil.copy(FROM_TORCH / "training_args.bin", path),
    }
    for name, content in files.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            writers[content](path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return top


def bare(top):
    report = api.scan(top)
    assert all("its weights are missing" in error.error for error in report.errors)
    assert report.exit_status == (2 if report.errors else 0)
    return [Path(error.path).relative_to(top).as_posix() for error in report.errors]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("config.json", BERT),
        ("config.json", {"model_type": "bert"}),
        ("config.json", {"model_type": "mamba2", "vocab_size": 4, "time_step_limit": [0, INF]}),
        ("config.json", UNET),
        ("config.json", DENSE),
        ("config.json", {"architecture": "resnet18", "pretrained_cfg": {}}),
        ("adapter_config.json", LORA),
        ("open_clip_config.json", {"model_cfg": {}, "preprocess_cfg": {}}),
        ("params.json", {"dim": 4, "n_layers": 1, "n_heads": 1}),
        ("trainer_state.json", {"global_step": 2}),
    ],
)
def test_a_declaration_needs_weights_anywhere_in_the_tree(tmp_path, name, config):
    build(tmp_path, {**under("run/checkpoint-1", WHOLE), f"run/checkpoint-2/{name}": config})
    assert bare(tmp_path) == ["run/checkpoint-2"]
    build(tmp_path, {"run/checkpoint-2/any.safetensors": "weights"})
    assert bare(tmp_path) == []


NOT_ITS_WEIGHTS = {
    "arguments": {"training_args.bin": "arguments"},
    "renamed arguments": {"run.bin": "arguments"},
    "training state": dict.fromkeys(["optimizer.pt", "rng_state_0.pth", "rank_00_optim_states.pt"], "weights"),
    "no tensors": {"model.safetensors": "empty"},
    "an array": {"labels.npy": "array"},
    "a checkpoint": {"checkpoint-1/model.safetensors": "weights"},
    "a layer": {"2_Dense/config.json": DENSE, "2_Dense/model.safetensors": "weights"},
    "another model": under("teacher", WHOLE),
    "another model's export": {"other/config.json": {"model_type": "t5"}, "other/model.onnx": "onnx"},
    "an adapter's base": {"adapter_config.json": LORA, "model.safetensors": "weights"},
}


@pytest.mark.parametrize("case", NOT_ITS_WEIGHTS)
def test_other_files_do_not_stand_for_the_weights(tmp_path, monkeypatch, case):
    monkeypatch.chdir(build(tmp_path, {"config.json": BERT, **NOT_ITS_WEIGHTS[case]}))
    assert bare(tmp_path) == bare(Path()) == ["."]


ORDINARY = {
    "tokenizer": {"tokenizer_config.json": {"model_type": "bert", "vocab_size": 4}, "tokenizer.json": {}},
    "tokenizer with the model's config": {"tokenizer/config.json": BERT},
    "pooling": {**WHOLE, "1_Pooling/config.json": {"word_embedding_dimension": 4}},
    "application": {"config.json": {"model_type": "onnx", "port": 80}},
    "no object": {"config.json": ["model_type"], "a/config.json": b"\xff{", "b/config.json": b"[" * 100_000},
    "export": {"config.json": BERT, "onnx/model.onnx": "onnx"},
    "export with a config": {"config.json": BERT, "onnx/config.json": BERT, "onnx/model.onnx": "onnx"},
    "adapter": {"config.json": BERT, "adapter_config.json": LORA, "adapter_model.safetensors": "weights"},
    "run": {"trainer_state.json": {}, **under("checkpoint-1", WHOLE)},
    "one file for all": {"config.json": BERT, "model_and_optimizer.pt": "weights"},
    "pipeline": {
        **dict.fromkeys(["model_index.json", "config.json", "scheduler/scheduler_config.json"], UNET),
        **under("text_encoder", WHOLE),
    },
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_folders_raise_no_alarm(tmp_path, case):
    assert bare(build(tmp_path, {**under("whole", WHOLE), **under("other", ORDINARY[case])})) == []


def test_linked_weights_count_for_each_folder(tmp_path):
    build(tmp_path, {"a/config.json": BERT, "a/onnx/model.onnx": "onnx", "b/config.json": BERT})
    (tmp_path / "b/onnx").symlink_to(tmp_path / "a/onnx")
    assert bare(tmp_path) == []


def test_the_snapshots_of_one_repository_count_together(tmp_path):
    first, second = "models--a--b/snapshots", "models--a--c/snapshots"
    build(tmp_path, {f"{first}/0a/config.json": BERT, f"{first}/0b/model.safetensors": "weights"})
    build(tmp_path, {f"{second}/0c/config.json": BERT, "models--a--b/.no_exist/0a/adapter_config.json": b""})
    assert bare(tmp_path) == [f"{second}/0c"]
    assert bare(tmp_path / first / "0a") == ["."]


def test_a_part_of_a_pipeline_is_reported_once(tmp_path):
    build(tmp_path, {"model_index.json": {}, "unet/config.json": UNET})
    assert list(model_files(tmp_path)) == [tmp_path / "model_index.json"]
    assert bare(build(tmp_path, {"unet/optimizer.bin": "weights"})) == ["unet"]


def test_a_configuration_given_as_a_file_is_no_model(tmp_path):
    assert list(model_files(build(tmp_path, {"config.json": BERT}) / "config.json")) == []
