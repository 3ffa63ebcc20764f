"""Tell whether a folder declares a model, and which files can be that model's weights."""

import importlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan.known_files import Format

MAX_CONFIG_BYTES = 1 << 26
SMALL_BYTES = 1 << 20  # below this size, it costs little to read a file twice
TRAINING_FORMATS = {"pytorch", "safetensors"}
CHECKPOINT_FOLDER = re.compile(r"(tmp-)?(checkpoint|ckpt|epoch|step)[-_]?\d+")
_TOKENIZER_FOLDER = re.compile(r"(tokenizer|processor)(_\d+)?")  # these get a copy of the model's configuration
_CONFIG_NAME = re.compile(r"(?!\._|.*(tokenizer|processor|scheduler|guider|generation))(.*config|params)\.json")
_TRAINING_STATE = re.compile(
    r"(?<![a-z])(optim|optimizers?|scheduler|scaler|sampler|rng|random_states?|args|trainer_state|dl_state)(?![a-z])"
)
_BASE_WEIGHTS = re.compile(r"(pytorch_)?model[-.].*")

# An application's settings can have one of these keys too, so it takes two, or nothing else.
_NAMING_KEYS = {"model_type", "architectures", "peft_type"}
_SUPPORTING_KEYS = {"transformers_version", "hidden_size", "vocab_size", "base_model_name_or_path", "target_modules"}
_OTHER_LIBRARIES = (
    {"_class_name", "_diffusers_version"},
    {"base_model_name_or_path", "target_modules"},  # PEFT
    {"lora_parameters", "adapter_path"},  # MLX
    {"architecture", "pretrained_cfg"},  # timm
    {"model_cfg", "preprocess_cfg"},  # OpenCLIP
    {"in_features", "out_features", "activation_function"},  # sentence-transformers' Dense
    {"dim", "n_layers", "n_heads"},  # Llama and Mistral, as their makers publish them
)


@dataclass(frozen=True)
class Declaration:
    file: Path
    model_type: str = ""


def may_declare(path: Path) -> bool:
    if path.name == "trainer_state.json":  # it is also saved above the checkpoints, as a log
        return bool(CHECKPOINT_FOLDER.fullmatch(path.absolute().parent.name))
    return bool(_CONFIG_NAME.fullmatch(path.name))


def declaration_in(folder: Path) -> Declaration | None:
    """The file that says that a model was saved in this folder. An adapter's comes before its base model's."""
    is_pipeline = any(folder.glob("model_index.json"))  # its weights are those of its parts
    if is_pipeline or _TOKENIZER_FOLDER.fullmatch(folder.absolute().name):
        return None
    for path in sorted(filter(may_declare, folder.glob("*.json"))):
        config = _settings(path)
        if path.name == "trainer_state.json" or _describes_a_model(set(config)):
            return Declaration(path, str(config.get("model_type", "")))
    return None


def _settings(path: Path) -> dict[str, object]:
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file() and path.stat().st_size <= MAX_CONFIG_BYTES:
            content = json.loads(path.read_bytes())  # unlike msgspec, json takes the Infinity that some have
            return content if isinstance(content, dict) else {}
    return {}


def _describes_a_model(keys: set[str]) -> bool:
    if keys & _NAMING_KEYS and len(keys & (_NAMING_KEYS | _SUPPORTING_KEYS)) >= min(2, len(keys)):
        return True
    return any(needed <= keys for needed in _OTHER_LIBRARIES)


def can_be_weights(path: Path, found: Format, declaration: Declaration) -> bool:
    """Whether a file that is scanned can stand for the declared model."""
    name = path.name.lower()
    if name.endswith(".npy") or (_TRAINING_STATE.search(name) and "model" not in name and "weights" not in name):
        return False
    beside_its_base = declaration.file.name.startswith("adapter") and path.with_name("config.json").exists()
    if beside_its_base and _BASE_WEIGHTS.fullmatch(name):
        return False
    return not _holds_no_floats(path, found)


def _holds_no_floats(path: Path, found: Format) -> bool:
    with suppress(BadInput, OSError):  # `scan_file` reports it
        if found.name in TRAINING_FORMATS and not found.why_unread and path.stat().st_size < SMALL_BYTES:
            return not any(importlib.import_module(f"crosspin.scan.formats.{found.name}").read(path))
    return False
