"""The check of a quantized model, against real coremltools."""

import copy
import dataclasses

import pytest
import torch

from crosspin.cell.architectures import from_transformers
from crosspin.cell.conversion import coreml
from crosspin.cell.conversion.distance import TOLERANCES, distance
from crosspin.cell.exporting.quantized import export_quantized
from crosspin.cell.exporting.tolerance import tolerance_for


@pytest.fixture(scope="module")
def subject():
    return from_transformers.build("vit", {}, None)


def run(probe, subject, quantizer):
    declared = coreml.QUANTIZERS[quantizer]
    probe.options.update(format="coreml", converter="coreml_trace", quantizer=quantizer, bits=declared["bits"])
    probe.options.update(settings=declared.get("settings", {}))
    export_quantized(probe, subject)


def test_four_bits_pass(probe, events, subject):
    run(probe, subject, "int4")
    quantized, *compared = events("check")
    assert {check["status"] for check in compared} == {"pass"}
    assert quantized["figures"]["weights"] >= 12
    assert all(check["figures"]["distance"] > TOLERANCES[16] for check in compared)


def test_a_quantizer_that_does_nothing_fails(probe, subject, monkeypatch):
    monkeypatch.setattr(coreml, "int8", coreml.fp16)
    with pytest.raises(AssertionError, match="left every weight as it was"):
        run(probe, subject, "int8")


def test_an_overflow_fails_and_names_what_to_keep(probe, events, subject):
    module = copy.deepcopy(subject.module)
    module.model.embeddings.position_embeddings.data *= 1e6  # finite in fp16, unlike the sums that follow
    module.model.embeddings.position_embeddings.data.clamp_(-6e4, 6e4)
    module.model.embeddings.patch_embeddings.projection.bias.data.fill_(6e4)
    run(probe, dataclasses.replace(subject, module=module), "fp16")
    assert [check["status"] for check in events("check")] == ["non-finite"]
    assert "keep-fp32 add" in [fact["name"] for fact in events("fact")]


@pytest.mark.parametrize("damage", [lambda weight: weight.T, torch.zeros_like, lambda weight: weight.roll(1, 0)])
@pytest.mark.parametrize("architecture", ["bert", "llama", "t5", "vit"])
def test_the_tolerance_for_four_bits_fails_damaged_attention_weights(architecture, damage):
    built = from_transformers.build(architecture, {}, None)
    tolerance = tolerance_for(built, 4, is_trained=False)
    square = [w for name, w in built.module.named_parameters() if w.shape == (64, 64) and "embed" not in name]
    for weight in square:
        weight.data = damage(weight.data).contiguous()
    with torch.no_grad():
        actual = built.module(*built.inputs.values())[0].numpy()
    assert distance(next(iter(built.expected.values())), actual) > tolerance


def test_only_an_untrained_model_is_allowed_what_rounding_costs_it():
    built = from_transformers.build("t5", {}, None)
    assert tolerance_for(built, 4, is_trained=False) > TOLERANCES[4] == tolerance_for(built, 4, is_trained=True)
