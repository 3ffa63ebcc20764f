"""A hash of everything that coremltools can see of a traced model."""

from __future__ import annotations

import hashlib
import re
from typing import Any, Iterator

import torch

from crosspin.cell.coreml.options import Options
from crosspin.cell.coreml.tracing import Traced

_CLASS_COUNTER = re.compile(r"___torch_mangle_\d+\.")


def fingerprint(traced: Traced, options: Options) -> str:
    digest = hashlib.sha256()
    for part in _parts(traced, options):
        digest.update(b"%d:" % len(part))
        digest.update(part)
    return digest.hexdigest()


def _parts(traced: Traced, options: Options) -> Iterator[Any]:
    # coremltools renumbers values with this pass too. Named values stay, as findings are called after them.
    graph = torch._C._jit_pass_canonicalize(traced.module.graph)
    yield repr(options).encode()
    yield _CLASS_COUNTER.sub("", graph.str(print_source_ranges=False)).encode()
    for node in graph.findAllNodes("prim::Constant"):
        if node.hasAttribute("value") and node.kindOf("value") == "t":  # the text abbreviates only tensors
            yield from _tensor_parts("constant", node.t("value"))
    groups = {"weight": traced.module.state_dict(), "input": traced.inputs, "expected": traced.expected}
    for group, tensors in groups.items():
        for name in sorted(tensors) if group == "weight" else tensors:
            yield from _tensor_parts(f"{group} {name}", torch.as_tensor(tensors[name]))


def _tensor_parts(label: str, tensor: Any) -> Iterator[Any]:
    yield f"{label} {tensor.dtype} {tuple(tensor.shape)}".encode()
    yield torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach()).view(-1).view(torch.uint8).numpy()
