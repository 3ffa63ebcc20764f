"""Loads a trained transformers model with its task's head, and makes inputs for it."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import torch
import transformers


def load_model(name: str) -> Any:
    config = transformers.AutoConfig.from_pretrained(name)
    head = getattr(transformers, (config.architectures or [""])[0], transformers.AutoModel)
    model = head.from_pretrained(name).float().eval()
    model.config.use_cache = False
    return model


class Embedder(torch.nn.Module):  # type: ignore[misc]
    """A sentence-transformers model, with its pooling."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__()
        self.encoder = SentenceTransformer(name, device="cpu").float().eval()
        self.config = self.encoder[0].auto_model.config

    def forward(self, input_ids: Any, attention_mask: Any) -> dict[str, Any]:
        features = self.encoder({"input_ids": input_ids, "attention_mask": attention_mask})
        return {"sentence_embedding": features["sentence_embedding"]}


def sample_inputs(model: Any, name: str, text: str, tokens: int) -> dict[str, Any]:
    """Make what the model takes: the text with some padding, and noise for a picture or a sound."""
    takes, random, inputs = inspect.signature(model.forward).parameters, np.random.RandomState(len(text)), {}
    if "input_ids" in takes or "decoder_input_ids" in takes:
        tokenizer, words = transformers.AutoTokenizer.from_pretrained(name), tokens * 3 // 4
        encoded = tokenizer(text * tokens, truncation=True, max_length=words, return_tensors="pt")
        padded = {key: torch.nn.functional.pad(ids, (0, tokens - words)) for key, ids in encoded.items()}
        inputs.update(padded if "input_ids" in takes else {})
    if "pixel_values" in takes:
        picture = random.randint(0, 256, (256, 256, 3), np.uint8)
        inputs.update(transformers.AutoImageProcessor.from_pretrained(name)(picture, return_tensors="pt"))
    if "input_features" in takes or "input_values" in takes:
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
        sound = 0.1 * random.randn(2 * extractor.sampling_rate).astype(np.float32)
        inputs.update(extractor(sound, sampling_rate=extractor.sampling_rate, return_tensors="pt"))
    if "decoder_input_ids" in takes:
        inputs["decoder_input_ids"] = padded["input_ids"][:, : tokens // 2].clone()
        inputs["decoder_input_ids"][0, 0] = getattr(model.config, "decoder_start_token_id", None) or 0
    return {key: tensor for key, tensor in inputs.items() if key in takes}


def free_lengths(config: Any, example: dict[str, Any]) -> dict[str, int]:
    """Give the inputs that are tokens, each with the most that the model has positions for."""
    most = getattr(config, "max_position_embeddings", None) or getattr(config, "max_target_positions", None) or 2048
    text = ("input_ids", "attention_mask", "token_type_ids") if "input_ids" in example else ()
    return dict.fromkeys((key for key in example if key in (*text, "decoder_input_ids")), most)
