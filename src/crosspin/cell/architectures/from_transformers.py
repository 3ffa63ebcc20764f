"""The base model of any transformers `model_type`, as `AutoModel` builds it."""

from __future__ import annotations

import contextlib
import dataclasses
import difflib
from pathlib import Path
from typing import Any, Mapping

import torch
from transformers import AutoConfig, AutoModel, PreTrainedModel  # noqa: F401  (lazy imports must fail here)
from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

from crosspin.cell.architectures.inputs import TOKENS, input_sets, make_inputs
from crosspin.cell.architectures.shrink import shrunk
from crosspin.cell.architectures.subject import Subject, subject_of
from crosspin.cell.models.weights import seeded

MAX_PARAMETERS = 10_000_000


def build(architecture: str, recipe: Mapping[str, Any], weights: Path | None) -> Subject:
    model = _real(architecture, weights) if weights else _tiny(architecture, recipe.get("config", {}))
    for config in (model.config, getattr(model.config, "text_config", None)):
        if hasattr(config, "use_cache"):
            config.use_cache = False  # type: ignore[union-attr]
    failures, sets = [], input_sets(model)
    for names in sets:
        try:
            example = make_inputs(model.config, names, "example", unpadded=TOKENS * 3 // 4)
            subject = subject_of(model, example, make_inputs(model.config, names, "check", unpadded=TOKENS // 2))
            return dataclasses.replace(subject, left_out=tuple(each for each in sets[0] if each not in names))
        except Exception as error:  # such as an image without its tokens in the text; fewer inputs may do
            failures.append(error)
    raise next(iter(failures), ValueError("it takes no text, image or audio that crosspin can make"))


def _model_types() -> dict[str, str]:
    """By their spelling in a probe's id."""
    return {name.lower().replace("_", "-"): name for name in MODEL_MAPPING_NAMES}


def _tiny(architecture: str, overrides: Mapping[str, Any]) -> Any:
    types = _model_types()
    if architecture not in types:
        close = difflib.get_close_matches(architecture, types, n=1, cutoff=0.8)
        raise LookupError(f"this transformers has no such model type{f', but has {close[0]}' if close else ''}")
    full = AutoConfig.for_model(types[architecture])
    config = type(full)(**{**shrunk(full.to_dict()), **overrides})
    # Without memory at first, where the model allows that.
    with contextlib.suppress(NotImplementedError, RuntimeError), torch.device("meta"):
        _small(AutoModel.from_config(config))
    torch.manual_seed(0)  # for buffers
    return seeded(_small(AutoModel.from_config(config)).float())


def _small(model: Any) -> Any:
    if sum(each.numel() for each in model.parameters()) > MAX_PARAMETERS:
        raise ValueError(f"shrunk by the general rules, it still has over {MAX_PARAMETERS:,} parameters")
    return model


def _real(architecture: str, weights: Path) -> Any:
    model = AutoModel.from_pretrained(weights).float().eval()
    if model.config.model_type != _model_types().get(architecture):
        raise ValueError(f"the given model is a {model.config.model_type}")
    return model
