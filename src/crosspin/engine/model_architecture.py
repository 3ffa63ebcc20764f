"""Which architecture a model on the hub or on disk has, by its config."""

import re
from pathlib import Path
from typing import Any

import msgspec

from crosspin.engine.real_models import model_folder
from crosspin.errors import BadInput, CrosspinError, ExitStatus
from crosspin.probes.ids import normalize_name
from crosspin.utils.files import read_text

_FILES = ("config.json", "model_index.json")
_MAX_BYTES = 10_000_000
# By the class of a diffusers pipeline or model. A pipeline counts as its denoiser.
_FAMILIES = {
    r"StableDiffusionXL\w*Pipeline": "sdxl",
    r"StableDiffusion3\w*Pipeline|SD3Transformer2DModel": "sd3",
    r"StableDiffusion\w*Pipeline|UNet2DConditionModel": "sd",
    r"Flux(?!2)\w*Pipeline|FluxTransformer2DModel": "flux",
    r"ControlNetModel": "controlnet",
    r"AutoencoderKL": "sd-vae",
}


class OwnCode(CrosspinError):
    """A model's config names code in its repository, which crosspin never runs."""

    exit_status = ExitStatus.UNKNOWN


class _Config(msgspec.Struct):
    model_type: str = ""
    class_name: str = msgspec.field(default="", name="_class_name")
    addition_embed_type: str | None = None
    auto_map: dict[str, Any] | None = None


def architecture_of(model: str, root: Path) -> str:
    """Only the config is downloaded."""
    folder = model_folder(str(root / model) if (root / model).exists() else model, _FILES)
    path = next((folder / name for name in _FILES if (folder / name).is_file()), None)
    if path is None:
        raise BadInput(f"--model {model}: has no {' and no '.join(_FILES)}")
    try:
        config = msgspec.json.decode(read_text(path, _MAX_BYTES), type=_Config)
    except ValueError as error:
        raise BadInput(f"--model {model}: {path.name}: {error}") from None
    if any(name.startswith("AutoModel") for name in config.auto_map or ()):
        raise OwnCode(f"{model} brings its own code, so what holds for transformers' models says nothing of it")
    family = next((name for pattern, name in _FAMILIES.items() if re.fullmatch(pattern, config.class_name)), "")
    if family == "sd" and config.addition_embed_type == "text_time":
        return "sdxl"
    if not (family or config.model_type):
        raise BadInput(f"--model {model}: is neither a transformers model nor of a diffusers family that crosspin has")
    return family or normalize_name(config.model_type)
