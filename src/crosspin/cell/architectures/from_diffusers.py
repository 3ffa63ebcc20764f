"""A diffusers model, from the class, the settings and the input shapes in its recipe."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any, Mapping

import diffusers
import torch
from diffusers import ModelMixin  # noqa: F401  (lazy imports must fail here)
from packaging.version import Version

from crosspin.cell.architectures.subject import Subject, subject_of
from crosspin.cell.models.weights import noise, seeded


def build(architecture: str, recipe: Mapping[str, Any], weights: Path | None) -> Subject:
    if weights:
        raise ValueError("real weights are read for transformers models only")
    if not hasattr(diffusers, recipe["class"]):
        raise LookupError(f"this diffusers has no {recipe['class']}")
    # A release that lacks a setting would ignore it, and build another model.
    if unknown := set(recipe["config"]) - set(inspect.signature(getattr(diffusers, recipe["class"])).parameters):
        raise LookupError(f"this diffusers has no setting {', '.join(sorted(unknown))}")
    model = seeded(getattr(diffusers, recipe["class"])(**recipe["config"]))
    return subject_of(model, _inputs(recipe, "example"), _inputs(recipe, "check"))


def _inputs(recipe: Mapping[str, Any], seed: str) -> dict[str, Any]:
    shapes = dict(recipe["inputs"])
    for release, older in recipe.get("inputs_before", {}).items():
        shapes.update(older if Version(diffusers.__version__) < Version(release) else {})
    inputs = {name: noise(f"{seed} {name}", shape) for name, shape in shapes.items()}
    # A model multiplies some of these by 1,000 and takes their sine, so they must be exact in fp16.
    return {**inputs, **{name: torch.tensor(values) for name, values in recipe.get("values", {}).items()}}
