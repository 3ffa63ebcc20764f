"""Needs releases that work together, such as the probe's own toolchain."""

from optimum.neuron.modeling_diffusion import NeuronModelTextEncoder

from crosspin.cell.probes import neuron


def test_working_releases_pass_every_check(probe, events):
    neuron.test_compel(probe)
    assert [event["status"] for event in events("check")] == ["pass"] * 16


def test_a_wrapper_with_wrong_values_fails_every_comparison(probe, events, monkeypatch):
    forward = NeuronModelTextEncoder.forward

    def shift_tokens(self, input_ids, *args, **kwargs):
        return forward(self, input_ids.roll(1), *args, **kwargs)

    monkeypatch.setattr(NeuronModelTextEncoder, "forward", shift_tokens)
    neuron.test_compel(probe)
    assert [event["status"] for event in events("check") if event["name"].endswith("matches")] == ["inaccurate"] * 8


def test_a_mask_that_is_silently_dropped_fails_down_weighting(probe, events, monkeypatch):
    forward = NeuronModelTextEncoder.forward

    def drop_mask(self, input_ids, attention_mask=None, **kwargs):
        return forward(self, input_ids, **kwargs)

    monkeypatch.setattr(NeuronModelTextEncoder, "forward", drop_mask)
    neuron.test_options(probe)
    assert {event["name"]: event["status"] for event in events("check")}["down-weighting matches"] == "inaccurate"
