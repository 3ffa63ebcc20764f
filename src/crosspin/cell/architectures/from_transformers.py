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

from crosspin.cell.architectures.inputs import MEDIA, TOKENS, input_sets, make_inputs
from crosspin.cell.architectures.placeholders import with_placeholders
from crosspin.cell.architectures.shrink import shrunk
from crosspin.cell.architectures.subject import Subject, subject_of
from crosspin.cell.models.weights import seeded

MAX_PARAMETERS = 10_000_000
_RERUN_TOLERANCE = 1e-4  # threads may add in another order


def build(architecture: str, recipe: Mapping[str, Any], weights: Path | None) -> Subject:
    model = _real(architecture, weights) if weights else _tiny(architecture, recipe.get("config", {}))
    for config in (model.config, getattr(model.config, "text_config", None)):
        if hasattr(config, "use_cache"):
            config.use_cache = False  # type: ignore[union-attr]
    failures, sets = [], input_sets(model)
    for names in sets:
        try:
            example = _inputs(model, names, "example", unpadded=TOKENS * 3 // 4)
            subject = subject_of(model, example, _inputs(model, names, "check", unpadded=TOKENS // 2))
        except Exception as error:  # such as an image in a layout that no rule gives; fewer inputs may do
            failures.append(error)
            continue
        if _difference(subject, {}) > _RERUN_TOLERANCE:
            raise ValueError("its outputs differ from run to run in plain torch, so nothing can be compared")
        # Some models accept an image and, with no place for it in the text, pass over it.
        beside_text = [name for name in names if name in MEDIA and "input_ids" in names]
        unread = [name for name in beside_text if not _difference(subject, {name: example[name]})]
        left_out = tuple(name for name in sets[0] if name not in names or name in unread)
        return dataclasses.replace(subject, left_out=left_out)
    raise next(iter(failures), ValueError("it takes no text, image or audio that crosspin can make"))


def _inputs(model: Any, names: list[str], seed: str, unpadded: int) -> dict[str, Any]:
    # The image's place differs too, which shows whether an export froze it.
    return with_placeholders(model, make_inputs(model.config, names, seed, unpadded), at=unpadded // 8)


def _difference(subject: Subject, changed: Mapping[str, Any]) -> float:
    """Run it again with these inputs changed, and give the largest change of an output, over its largest value."""
    with torch.no_grad():
        outputs = subject.module(*{**subject.inputs, **changed}.values())
    pairs = zip((each.detach().numpy() for each in outputs), subject.expected.values())
    return max(float(abs(now - before).max() / (abs(before).max() or 1)) for now, before in pairs)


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
