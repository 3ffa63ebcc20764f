"""Turns a model into a graph, with a hash of all that a converter can see of it."""

from __future__ import annotations

import hashlib
import re
from typing import Any, Mapping, NamedTuple

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.capture import export_program, trace

_CLASS_COUNTER = re.compile(r"___torch_mangle_\d+\.")


class Graph(NamedTuple):
    program: Any
    content: str


def traced(subject: Subject) -> Graph:
    module = trace(subject.module, subject.example)
    graph = torch._C._jit_pass_canonicalize(module.inlined_graph)
    constants = [node for node in graph.findAllNodes("prim::Constant") if node.hasAttribute("value")]
    tensors = {f"constant {n}": node.t("value") for n, node in enumerate(constants) if node.kindOf("value") == "t"}
    text = _CLASS_COUNTER.sub("", graph.str(print_source_ranges=False))
    return Graph(module, _hash(text, {**tensors, **dict(module.named_buffers()), **module.state_dict()}, subject))


def exported(subject: Subject) -> Graph:
    program = export_program(subject.module, subject.example, {})
    graphs = [each.code for each in program.graph_module.modules() if isinstance(each, torch.fx.GraphModule)]
    text = f"{graphs} {program.graph_signature}"
    return Graph(program, _hash(text, {**program.constants, **program.state_dict}, subject))


def _hash(text: str, tensors: Mapping[str, Any], subject: Subject) -> str:
    digest = hashlib.sha256(text.encode())
    for group in (tensors, subject.example, subject.inputs, subject.expected):
        for name in sorted(group):
            tensor = torch.as_tensor(group[name]).detach()
            digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
            digest.update(tensor.new_empty(tensor.shape).copy_(tensor).view(-1).view(torch.uint8).numpy())
    return digest.hexdigest()
