import functools

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL, StableDiffusionPipeline, UNet2DConditionModel
from transformers import CLIPTextModel
from transformers.models.clip import modeling_clip

from crosspin.cell.coreml import convert, flow, mask_patch, subjects
from crosspin.cell.coreml.fingerprint import fingerprint
from crosspin.cell.coreml.options import OPTIONS
from crosspin.cell.coreml.tracing import trace
from crosspin.cell.models import clip, diffusion, real, safety
from crosspin.cell.models.weights import seeded
from crosspin.cell.probes import coreml, stable_diffusion

needs_patchable_mask = pytest.mark.skipif(
    not hasattr(modeling_clip, "_create_4d_causal_attention_mask"), reason="needs transformers 4.35 to 4.57"
)


def statuses(events):
    return {check["name"]: check["status"] for check in events("check")}


@needs_patchable_mask
def test_the_old_patch_does_nothing_and_the_mask_breaks_palettizing(probe, events):
    probe.workaround = "mask-patch-old"
    coreml.test_clip_eager(probe)
    assert {fact["name"]: fact["value"] for fact in events("fact")} == {"attention": "eager", "patch_called": False}
    assert "did nothing" in events("note")[0]["name"]
    assert "Input X contains infinity" in events("check")[0]["error"]
    assert [scan["name"] for scan in events("scan")] == ["fp16", "int8"]


@needs_patchable_mask
def test_the_new_patch_rescues_the_conversion(probe, events):
    probe.workaround = "mask-patch-new"
    coreml.test_clip_eager(probe)
    assert events("fact")[-1]["value"] is True
    checks = ["palettize", "linear", "parity-fp16", "parity-palettized", "parity-int8"]
    assert statuses(events) == dict.fromkeys(checks, "pass")
    assert [scan["name"] for scan in events("scan")] == ["fp16", "palettized", "int8"]


def test_a_patch_is_undone_after_a_failure(probe):
    probe.workaround = "mask-patch-new"
    before = dict(vars(modeling_clip))
    with pytest.raises(ZeroDivisionError), mask_patch.applied(probe):
        assert vars(modeling_clip) != before
        raise ZeroDivisionError
    assert vars(modeling_clip) == before


def test_a_model_too_small_to_compress_does_not_pass(probe, events):
    flow.convert_once(probe, trace(seeded(torch.nn.Linear(4, 4)), lambda m, x: {"y": m(x)}, {"x": torch.ones(1, 4)}))
    assert statuses(events) == {"palettize": "error", "linear": "error", "parity-fp16": "pass"}


def test_a_flat_trace_converts_to_the_ops_of_a_plain_one():
    class Scores(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.checker = safety.safety_checker()

        def forward(self, pixels):
            return tuple(safety.concept_scores(self.checker, pixels).values())

    def ops(traced):
        (block,) = convert.convert(traced).get_spec().mlProgram.functions["main"].block_specializations.values()
        return [op.type for op in block.operations if op.type != "const"]  # a plain trace pools equal constants

    flat = subjects.safety_checker(safety.safety_checker())
    plain = torch.jit.trace(Scores().eval(), safety.safety_inputs()["clip_input"])
    assert ops(flat) == ops(type(flat)(plain, flat.inputs, flat.expected))


@pytest.mark.parametrize(
    ("build", "subject", "load"),
    [
        (clip.text_encoder, subjects.text_encoder, real.text_encoder),
        (diffusion.unet, subjects.unet, functools.partial(real.component, UNet2DConditionModel, name="unet")),
        (diffusion.vae, subjects.vae, functools.partial(real.component, AutoencoderKL, name="vae")),
    ],
    ids=["clip", "unet", "vae"],
)
def test_a_built_model_traces_as_a_loaded_one_does(build, subject, load, tmp_path):
    build().save_pretrained(tmp_path, safe_serialization=True)
    assert fingerprint(subject(load(tmp_path)), OPTIONS) == fingerprint(subject(build()), OPTIONS)


def test_pickled_weights_and_other_kinds_of_model_are_untestable(tmp_path):
    diffusion.vae().save_pretrained(tmp_path / "pickled", safe_serialization=False)
    with pytest.raises(pytest.skip.Exception, match="safetensors"):
        real.component(AutoencoderKL, tmp_path / "pickled", "vae")
    diffusion.vae().save_pretrained(tmp_path / "safe", safe_serialization=True)
    with pytest.raises(pytest.skip.Exception, match="no CLIPTextModel"):
        real.component(CLIPTextModel, tmp_path / "safe", "text_encoder")


def test_swapping_the_text_layers_shows_in_the_output():
    model = clip.text_encoder()
    before = subjects.text_encoder(model).expected["last_hidden_state"]
    layers = getattr(model, "text_model", model).encoder.layers
    layers[0], layers[1] = layers[1], layers[0]
    after = subjects.text_encoder(model).expected["last_hidden_state"]
    assert np.linalg.norm(after - before) > 0.2 * np.linalg.norm(before)


def test_the_pipeline_probe_reports_an_image_that_is_not_finite(probe, events, monkeypatch):
    vae = diffusion.vae()
    vae.decoder.conv_out.bias.data[0] = float("nan")
    monkeypatch.setattr(diffusion, "vae", lambda: vae)
    stable_diffusion.test_pipeline(probe)
    assert events("finding")[0]["finding"]["nan"] == diffusion.IMAGE_SIZE**2


@pytest.mark.parametrize("option", ["negative_prompt", "clip_skip", "num_images_per_prompt"])
def test_an_option_that_is_ignored_fails_by_name(option, probe, events, monkeypatch):
    call = StableDiffusionPipeline.__call__

    @functools.wraps(call)
    def ignoring(pipe, **options):
        options.pop(option, None)
        return call(pipe, **options)

    monkeypatch.setattr(StableDiffusionPipeline, "__call__", ignoring)
    stable_diffusion.test_options(probe)
    assert [name for name, status in statuses(events).items() if status != "pass"] == [option]
