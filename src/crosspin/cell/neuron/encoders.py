"""Exports and wraps a text encoder as optimum-neuron does, with `torch.jit.trace` for the Neuron compiler."""

from __future__ import annotations

import copy
import inspect
from typing import Any

import torch
import transformers
from optimum.exporters.neuron import model_configs
from optimum.neuron import modeling_diffusion, utils

from crosspin.cell.models import clip
from crosspin.cell.models.weights import seeded


def second_sdxl_encoder() -> Any:
    """Deeper than the first encoder and with a narrower projection, so that a mix-up shows."""
    config = clip.text_config(num_hidden_layers=3, projection_dim=32, hidden_act="gelu")
    return seeded(transformers.CLIPTextModelWithProjection._from_config(config))


def wrapped(encoder: Any, *, hidden_states: bool) -> Any:
    """What a Neuron pipeline holds as its `text_encoder`, if it was exported with or without hidden states."""
    model = copy.deepcopy(encoder)
    model.config.update({"output_hidden_states": hidden_states, "return_dict": True, "torchscript": True})
    neuron_config = _neuron_config(model, hidden_states)
    inputs = neuron_config.generate_dummy_inputs(batch_size=1, sequence_length=clip.TOKENS)
    traced = torch.jit.trace(neuron_config.patch_model_for_export(model, inputs), tuple(inputs.values()))
    config = modeling_diffusion.DiffusersPretrainedConfig.from_dict(model.config.to_dict())
    # By position, as the pipelines do: the second parameter, the pipeline itself, was renamed.
    return modeling_diffusion.NeuronModelTextEncoder(traced, None, config, neuron_config)


def _neuron_config(model: Any, hidden_states: bool) -> Any:
    projects = isinstance(model, transformers.CLIPTextModelWithProjection)
    kind = model_configs.CLIPTextWithProjectionNeuronConfig if projects else model_configs.CLIPTextNeuronConfig
    shapes: dict[str, Any] = {"batch_size": 1, "sequence_length": clip.TOKENS}
    if "input_shapes" in inspect.signature(kind).parameters:
        shapes = {"input_shapes": utils.InputShapesArguments(**shapes)}
    return kind(model.config, task="feature-extraction", output_hidden_states=hidden_states, **shapes)
