import numpy as np
import pytest
import torch

from crosspin.cell.architectures import from_transformers
from crosspin.cell.exporting import capture


def build(architecture, **config):
    return from_transformers.build(architecture, {"config": config}, None)


@pytest.mark.parametrize("architecture", ["bert", "gpt-neox", "t5", "whisper", "wav2vec2", "swin", "clip"])
def test_a_tiny_model_is_the_same_each_time_and_is_checked_on_other_inputs(architecture):
    first, second = build(architecture), build(architecture)
    np.testing.assert_equal(first.expected, second.expected)
    with torch.no_grad():
        assert not np.allclose(first.module(*first.arguments)[0], next(iter(first.expected.values())))


def test_the_mask_is_half_padded_and_large_enough_to_be_quantized():
    mask = build("bert").inputs["attention_mask"]
    assert (mask.float().mean(), mask.numel() ** 2 > 2048) == (0.5, True)


def test_a_misspelt_type_is_named():
    with pytest.raises(LookupError, match="but has roberta"):
        build("robertta")


@pytest.mark.parametrize("take", [capture.traced, capture.exported])
def test_the_content_tells_graphs_apart(take):
    plain, other = build("bert"), build("bert", layer_norm_eps=1e-11)
    other.expected.update(plain.expected)
    assert take(plain).content == take(build("bert")).content != take(other).content
