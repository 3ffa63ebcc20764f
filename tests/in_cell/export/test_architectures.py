from types import SimpleNamespace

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


def test_a_model_with_random_outputs_is_refused():
    with pytest.raises(ValueError, match="differ from run to run"):
        build("vit-mae")


class Captioner(torch.nn.Module):
    """Reads an image as 4 vectors, and says nothing if the text has no place for them."""

    def __init__(self, token):
        super().__init__()
        self.config = SimpleNamespace(image_token_id=token, image_size=8, vocab_size=100)
        self.words, self.patches = torch.nn.Embedding(100, 6), torch.nn.Conv2d(3, 6, 4, stride=4)

    def get_input_embeddings(self):
        return self.words

    def get_image_features(self, pixel_values, image_sizes):
        assert image_sizes.tolist() == [[8, 8]]
        return [self.patches(pixel_values)[0].flatten(1).T]

    def forward(self, input_ids, attention_mask, pixel_values, image_sizes=None):
        text = self.words(input_ids)
        if self.config.image_token_id:
            (image,) = self.get_image_features(pixel_values, image_sizes)
            text = text.masked_scatter((input_ids == self.config.image_token_id)[..., None], image)
        return {"states": text * attention_mask[..., None]}


def test_the_text_has_a_token_for_each_vector_of_the_image_in_two_places(monkeypatch):
    monkeypatch.setattr(from_transformers, "_tiny", lambda *_: Captioner(token=10))
    subject = build("captioner")
    places = [(each["input_ids"][0] == 10).nonzero().flatten().tolist() for each in (subject.example, subject.inputs)]
    assert (places, subject.left_out) == ([[6, 7, 8, 9], [4, 5, 6, 7]], ())


def test_an_image_that_the_model_passes_over_is_left_out(monkeypatch):
    monkeypatch.setattr(from_transformers, "_tiny", lambda *_: Captioner(token=None))
    assert build("captioner").left_out == ("pixel_values",)
