"""General rules that turn a transformers config into that of a tiny model with the same kinds of layer."""

from __future__ import annotations

import re
from typing import Any, Mapping

WIDTH, HEADS, LAYERS, VOCABULARY = 64, 4, 2, 256

# The largest value for each kind of setting. The first pattern that matches the whole name counts.
_LIMITS = {
    r".*vocab_size.*|codebook_size": VOCABULARY,
    r"(\w+_)?(n|num)_(\w+_)?(key_value|kv)_heads": HEADS,
    r"(\w+_)?(n|num)_(\w+_)?heads?|\w+_attention_heads": HEADS,
    r"(\w+_)?(head_dim|head_size)|d_kv|d_head|kv_channels": WIDTH // HEADS,
    r"rotary_dim": WIDTH // HEADS // 2,
    r"first_k_dense_replace|num_dense_layers|n_group|topk_group": 1,
    r"(n|num)_(conv|feat_extract)_layers": 1000,  # these count the items of lists that stay
    r"(\w+_)?(n|num)_(\w+_)?layers?|(en|de)coder_layers|depth|num_blocks": LAYERS,
    r"num_experts_per_tok(en)?|(moe_)?top_?k(_experts)?": 2,
    r"(\w+_)?(n|num)_(local_|routed_)?experts": 4,
    r".*(intermediate_size|ffn_dim|ffn_hidden_size|ff_dim|mlp_dim).*|d_ff|dff|n_inner|d_inner": 2 * WIDTH,
    r".*(hidden_size|hidden_dim|embed_dim|embedding_size|embedding_dim|projection_dim|proj_dim|lora_rank).*": WIDTH,
    r"projection_size|\w+_bottleneck_size|d_model|d_embed|n_embd|emb_dim|dim|width": WIDTH,
    r"max_source_positions|max_target_positions": 64,
    r"num_conv_pos_embeddings": 16,
    r"num_filters": 4,
    r"mm_tokens_per_image": 16,
}
# Some configs leave these for a checkpoint to give.
_IF_UNSET = {
    "vocab_size": VOCABULARY,
    "head_dim": WIDTH // HEADS,
    "num_key_value_heads": HEADS,
    "num_experts_per_tok": 2,
    "audio_token_id": VOCABULARY - 1,
}
_STAGE_NAMES = ("out_features", "out_indices", "stage_names")  # the config derives them again from its depth
_POSITIONS = ("max_position_embeddings", "n_positions", "n_ctx")
_PATTERNS = [(re.compile(pattern), limit) for pattern, limit in _LIMITS.items()]
_WIDTH_LISTS = re.compile(r"hidden_sizes|conv_dim|embed_dims?|neck_hidden_sizes")
_TOKEN = re.compile(r"\w+_(token_id|token_index|token_ids|index)")
_LAYER_COUNTS = ("num_hidden_layers", "num_layers", "n_layer", "n_layers", "depth")
_PATCHES_PER_SIDE = 8


def shrunk(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that differ in the tiny model. A nested config is given whole."""
    layers = next((settings[name] for name in _LAYER_COUNTS if _is_count(settings.get(name))), 0)
    kept = _kept_layers(settings, layers)
    tiny = {name: _shrunk_value(name, value, settings) for name, value in settings.items()}
    for name, value in settings.items():
        if name in _STAGE_NAMES and "stage_names" in settings and "depths" not in settings:
            tiny[name] = None
        elif isinstance(value, list) and len(value) == layers > LAYERS and "depths" not in settings:
            tiny[name] = [tiny[name][number] for number in kept]
        elif name.startswith("vision_feature_layer") and isinstance(value, (list, tuple)):
            tiny[name] = [max(-LAYERS, min(number, LAYERS)) for number in value]
        elif name == "image_grid_pinpoints" and value:  # the sizes that images are scaled to, in whole tiles
            tiny[name] = [[tiny["vision_config"]["image_size"] * tiles for tiles in (1, 2)]]
        elif name == "per_layer_config" and value:
            tiny[name] = {
                kept.index(int(key)): {**each, **shrunk(each)} for key, each in value.items() if int(key) in kept
            }
    return {name: value for name, value in tiny.items() if value != settings[name] and name != "stage_names"}


def _kept_layers(settings: Mapping[str, Any], layers: int) -> list[int]:
    """The first layer, and the first of another type if there is one."""
    types = settings.get("layer_types") or settings.get("layers_block_type") or []
    return [0, next((number for number, each in enumerate(types[:layers]) if each != types[0]), 1)]


def _shrunk_value(name: str, value: Any, settings: Mapping[str, Any]) -> Any:
    if isinstance(value, dict) and name.endswith(("config", "encoder", "decoder")):
        return {**value, **shrunk(value)}
    if isinstance(value, (list, tuple)) and value and all(map(_is_count, value)):
        return _shrunk_list(name, list(value))
    if value is None:
        return _IF_UNSET.get(name)
    if not _is_count(value):
        return value
    if name in _POSITIONS:
        return min(max(value, 128), 512)
    if _TOKEN.fullmatch(name) and value >= VOCABULARY:
        return VOCABULARY - 1 - value % 16
    if name == "image_size" and _is_count(settings.get("patch_size")) and "depths" not in settings:
        return min(value, _PATCHES_PER_SIDE * settings["patch_size"])
    if name == "num_key_value_heads" and value < (settings.get("num_attention_heads") or 0):
        return min(value, HEADS // 2)  # attention stays grouped
    limit = next((limit for pattern, limit in _PATTERNS if pattern.fullmatch(name)), value)
    return 2 if limit == HEADS and value == 3 else min(value, limit)  # the heads must divide the width


def _shrunk_list(name: str, values: list[int]) -> list[int]:
    if name == "depths":
        return [min(each, LAYERS if number == 0 else 1) for number, each in enumerate(values)]
    if _WIDTH_LISTS.fullmatch(name) and min(values) % 32 == 0:
        return [each * 32 // min(values) for each in values]
    if name in ("num_heads", "num_attention_heads"):
        return [min(each, 2) for each in values]
    if _TOKEN.fullmatch(name):
        return [min(each, VOCABULARY - 1) for each in values]
    return values


def _is_count(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value > 0
