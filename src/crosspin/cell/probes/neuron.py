"""Has compel drive optimum-neuron's text-encoder wrapper, and compares the embeddings with eager PyTorch's."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator

from crosspin.cell.fixture import Probe
from crosspin.cell.neuron.sdk import missing_sdk_module

TOOLCHAIN = ["optimum-neuron==0.2.2", "compel==2.1.1", "torch==2.1.2", "diffusers==0.30.3"]
# Each diffusers is the newest that the release's own `diffusers` extra allows.
ADJUST = [
    {"when": "optimum-neuron<0.0.24", "pins": ["diffusers==0.26.3", "torch==2.1.2"]},
    {"when": "optimum-neuron>=0.0.24,<0.0.26", "pins": ["diffusers==0.28.2", "torch==2.1.2"]},
    {"when": "optimum-neuron>=0.0.26,<0.3", "pins": ["diffusers==0.30.3", "torch==2.1.2"]},
    {"when": "optimum-neuron>=0.3,<0.4", "pins": ["diffusers==0.34.0", "torch==2.7.1"]},
    {"when": "optimum-neuron>=0.4", "pins": ["diffusers==0.35.2", "torch==2.7.1"]},
]
PROBES = {
    "neuron-compel": {
        "test": "test_compel",
        "summary": "compel up-weights prompts through optimum-neuron's wrapper around a traced CLIP, for SD and SDXL.",
        "needs": ["optimum-neuron", "compel", "torch", "diffusers"],
    },
    "neuron-options": {
        "test": "test_options",
        "summary": "The same wrapper under compel's down-weighting and its normalized penultimate states.",
        "needs": ["optimum-neuron", "compel", "torch", "diffusers"],
    },
}

MAX_RELATIVE_ERROR = 1e-5
UP_WEIGHTED = "the (red)1.5 cat++ on a dog"
DOWN_WEIGHTED = "the (red)0.5 cat-- on a dog"


def test_compel(probe: Probe) -> None:
    _import_libraries(probe)
    import torch

    from crosspin.cell.models import clip
    from crosspin.cell.models.tokenizer import clip_tokenizer
    from crosspin.cell.neuron import encoders, prompts

    probe.stage("build")
    first, second = clip.text_encoder(), encoders.second_sdxl_encoder()
    tokenizer, ids = clip_tokenizer(probe.folder / "tokenizer"), clip.token_ids()
    expected = first(ids, output_hidden_states=True)

    probe.stage("trace")
    plain = encoders.wrapped(first, hidden_states=False)
    pair = [encoders.wrapped(model, hidden_states=True) for model in (first, second)]

    probe.stage("run")
    with _behaviour(probe, "plain call") as match:
        match(expected.last_hidden_state, plain(input_ids=ids)[0])
    with _behaviour(probe, "up-weighting") as match:
        match(*(prompts.embed(tokenizer, model, UP_WEIGHTED, prompts.LAST) for model in (first, plain)))
    with _behaviour(probe, "output_hidden_states") as match:
        match(torch.stack(expected.hidden_states), torch.stack(pair[0](ids, output_hidden_states=True)[-1]))
    with _behaviour(probe, "return_dict") as match:
        outputs = plain(ids, return_dict=True)
        assert hasattr(outputs, "pooler_output"), f"return_dict gave a {type(outputs).__name__} with no pooler_output."
        match(expected.pooler_output, outputs.pooler_output)
    with _behaviour(probe, "all-ones attention_mask") as match:
        match(expected.last_hidden_state, plain(ids, attention_mask=torch.ones_like(ids))[0])
    with _behaviour(probe, "non-normalized penultimate states") as match:
        match(*(prompts.embed(tokenizer, model, UP_WEIGHTED, prompts.PENULTIMATE) for model in (first, pair[0])))
    for index, name in enumerate(("SDXL with two encoders", "SDXL pooled output")):
        with _behaviour(probe, name) as match:
            match(*(prompts.embed_sdxl(tokenizer, models, UP_WEIGHTED)[index] for models in ([first, second], pair)))


def test_options(probe: Probe) -> None:
    _import_libraries(probe)
    from crosspin.cell.models import clip
    from crosspin.cell.models.tokenizer import clip_tokenizer
    from crosspin.cell.neuron import encoders, prompts

    probe.stage("build")
    eager, tokenizer = clip.text_encoder(), clip_tokenizer(probe.folder / "tokenizer")

    probe.stage("trace")
    models = (eager, encoders.wrapped(eager, hidden_states=True))

    probe.stage("run")
    with _behaviour(probe, "down-weighting") as match:
        match(*(prompts.embed(tokenizer, model, DOWN_WEIGHTED, prompts.LAST) for model in models))
    with _behaviour(probe, "normalized penultimate states") as match:
        match(*(prompts.embed(tokenizer, model, UP_WEIGHTED, prompts.PENULTIMATE_NORMALIZED) for model in models))


def _import_libraries(probe: Probe) -> None:
    probe.stage("import")
    try:
        import crosspin.cell.neuron.encoders  # noqa: F401
    except Exception as error:
        module = missing_sdk_module(error)
        if module is None:
            raise
        probe.untestable(f"optimum-neuron cannot be imported without {module}, a part of AWS's Neuron SDK.")


@contextlib.contextmanager
def _behaviour(probe: Probe, name: str) -> Iterator[Callable[[Any, Any], None]]:
    """Check that a block runs, and give it a function that compares eager PyTorch's tensor with the wrapper's."""
    from crosspin.cell.compare import compare

    def match(expected: Any, actual: Any) -> None:
        compare(probe, f"{name} matches", expected.detach(), actual.detach(), max_relative_error=MAX_RELATIVE_ERROR)

    with probe.check(f"{name} runs"):
        yield match
