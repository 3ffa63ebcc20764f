"""A real CLIP tokenizer over a vocabulary small enough for clip.py's encoder."""

from __future__ import annotations

import json
import string
from pathlib import Path
from typing import Any

import transformers

from crosspin.cell.models import clip

_CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation[:22]
_MERGES = ["c a", "ca t</w>", "d o", "do g</w>", "o f</w>", "t h", "th e</w>", "r e", "re d</w>", "o n</w>"]


def clip_tokenizer(folder: Path) -> Any:
    """Write a tokenizer's files into `folder` and load them, as the constructor differs between releases."""
    tokens = [character + end for end in ("", "</w>") for character in _CHARACTERS]
    tokens += [merge.replace(" ", "") for merge in _MERGES]
    vocabulary = {token: id for id, token in enumerate(tokens)}
    vocabulary.update({"<|startoftext|>": clip.START, "<|endoftext|>": clip.END})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *_MERGES, ""]))
    (folder / "tokenizer_config.json").write_text(json.dumps({"model_max_length": clip.TOKENS}))
    return transformers.CLIPTokenizer.from_pretrained(str(folder))
