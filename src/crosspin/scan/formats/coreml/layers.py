"""Neural networks and classic models. Their numbers lie in hundreds of message types, so every field is visited."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from crosspin.scan.floats import FLOAT16, FLOAT32, FLOAT64
from crosspin.scan.protobuf import children
from crosspin.scan.storage import InMemory, Numbers
from crosspin.scan.tensor import Tensor, Unread, elide, op_label

KINDS = {
    "LinearQuantizationParams.scale": "scale",
    "LinearQuantizationParams.bias": "offset",
    "LookUpTableQuantizationParams.floatValue": "palette",
    "ClipLayerParams.minVal": "bound",
    "ClipLayerParams.maxVal": "bound",
    "ConstantPaddingLayerParams.value": "fill",
    "FillLikeLayerParams.value": "fill",
    "FillStaticLayerParams.value": "fill",
    "FillDynamicLayerParams.value": "fill",
    "PaddingConstant.value": "fill",
}
CONSTANT_LAYERS = ("loadConstant", "loadConstantND")


@dataclass(frozen=True)
class _Place:
    prefix: str
    name: str
    consumers: Collection[str] = ()
    shape: tuple[int, ...] = ()  # only constant layers state one

    def child(self, step: str) -> "_Place":
        return replace(self, name=f"{elide(self.name)}.{step}")


def read_fields(body: Any, prefix: str, model_type: str) -> Iterator[Tensor | Unread]:
    readers: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for layer in _layers(body):
        label = _label(layer)
        for blob in layer.input:
            readers[blob][label] = None
    yield from _visit(body, _Place(prefix, model_type), readers)


def _layers(network: Any) -> Iterator[Any]:
    for layer in getattr(network, "layers", ()):
        yield layer
        for nested in (
            layer.branch.ifBranch,
            layer.branch.elseBranch,
            layer.loop.conditionNetwork,
            layer.loop.bodyNetwork,
        ):
            yield from _layers(nested)


def _label(layer: Any) -> str:
    return op_label(layer.WhichOneof("layer") or "unknown", layer.name)


def _visit(message: Any, place: _Place, readers: dict[str, dict[str, None]]) -> Iterator[Tensor | Unread]:
    message_type = message.DESCRIPTOR.name
    if message_type == "NeuralNetworkLayer" and (layer_type := message.WhichOneof("layer")):
        parameters = getattr(message, layer_type)
        place = _Place(place.prefix, message.name, [_label(message)])
        if layer_type in CONSTANT_LAYERS and message.output:
            place = replace(place, consumers=readers[message.output[0]], shape=tuple(parameters.shape))
        yield from _visit(parameters, place, readers)
        return
    is_weights = message_type == "WeightParams"
    for field, value in message.ListFields():
        here = place if is_weights else place.child(field.name)
        name = here.prefix + here.name
        if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
            dtype = FLOAT32 if field.type == field.TYPE_FLOAT else FLOAT64
            kind = KINDS.get(f"{message_type}.{field.name}", "weight" if field.is_repeated else "attribute")
            shape = _shape(place, len(value)) if field.is_repeated else ()
            yield Tensor(name, kind, dtype, shape, Numbers(value if field.is_repeated else [value]), place.consumers)
        elif is_weights and field.name == "float16Value":
            yield Tensor(name, "weight", FLOAT16, _shape(place, len(value) // 2), InMemory(value), place.consumers)
        elif is_weights and field.name == "rawValue" and not message.HasField("quantization"):
            yield Unread(f"{name}: raw bytes, whose meaning only the custom layer knows")
        elif field.message_type:
            for step, child in children(field, value):
                if isinstance(child, float):  # a map of doubles
                    yield Tensor(place.prefix + place.child(step).name, "weight", FLOAT64, (), Numbers([child]))
                elif hasattr(child, "ListFields"):
                    yield from _visit(child, place.child(step), readers)


def _shape(place: _Place, count: int) -> tuple[int, ...]:
    return place.shape if 0 < len(place.shape) <= 5 and math.prod(place.shape) == count else (count,)
