"""Turns a model into a graph."""

from __future__ import annotations

from typing import Any

import torch


def trace(module: Any, example: dict[str, Any]) -> Any:
    with torch.no_grad():
        return torch.jit.trace(module, tuple(example.values()), check_trace=False)


def length_name(name: str) -> str:
    return "decoder_tokens" if name.startswith("decoder") else "tokens"


def dynamic_shapes(example: dict[str, Any], lengths: dict[str, int]) -> Any:
    # At the very limit, a slice of the positions is all of them, and torch.export takes that for another graph.
    sizes = {length_name(name): torch.export.Dim(length_name(name), max=most - 1) for name, most in lengths.items()}
    shapes = tuple({1: sizes[length_name(name)]} if name in lengths else None for name in example)
    return (shapes,) if lengths else None


def export_program(module: Any, example: dict[str, Any], lengths: dict[str, int]) -> Any:
    shapes = dynamic_shapes(example, lengths)
    return torch.export.export(module, tuple(example.values()), dynamic_shapes=shapes, strict=False)
