"""A tiny BERT and its tokenizer, saved as a folder that `from_pretrained` reads."""

from __future__ import annotations

from pathlib import Path
from typing import Any

_WORDS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "tiny", "model")
WIDTH = 16


def config() -> Any:
    from transformers import BertConfig

    layers = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": WIDTH}
    return BertConfig(vocab_size=len(_WORDS), hidden_size=WIDTH, **layers)


def saved(folder: Path) -> str:
    from transformers import BertModel

    BertModel(config()).save_pretrained(str(folder))
    (folder / "vocab.txt").write_text("\n".join(_WORDS), encoding="utf-8")
    return str(folder)
