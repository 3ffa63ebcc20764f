"""TFLite's operators: who makes and uses each tensor, and the numbers in their options."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import tflite

from crosspin.scan.floats import FLOAT32
from crosspin.scan.formats.tflite.flatbuffer import FlatBuffer
from crosspin.scan.storage import Numbers
from crosspin.scan.tensor import Tensor, Unread, elide, op_label
from crosspin.scan.uses import Uses

# Field ids in schema.fbs.
CUSTOM_CODE, CUSTOM_OPTIONS, BOUNDARIES = 1, 5, 0
INPUT_KINDS = {
    **{(op, position): "fill" for op in ("SELECT", "SELECT_V2") for position in (1, 2)},
    ("PADV2", 2): "fill",
    ("FILL", 1): "fill",
}
CLIPS = {"CellClip": "bound", "ProjClip": "bound"}
# Every options table that has a float, with each float's kind.
FLOAT_OPTIONS = {
    "BidirectionalSequenceLSTMOptions": CLIPS,
    "BucketizeOptions": {"Boundaries": "bound"},
    "FakeQuantOptions": {"Min": "range", "Max": "range"},
    "LSTMOptions": CLIPS,
    "LeakyReluOptions": {"Alpha": "attribute"},
    "LocalResponseNormalizationOptions": {"Bias": "attribute", "Alpha": "attribute", "Beta": "attribute"},
    "SoftmaxOptions": {"Beta": "attribute"},
    "UnidirectionalSequenceLSTMOptions": CLIPS,
}
WITH_ATTRIBUTES = {
    tflite.BuiltinOptions2.StableHLOCompositeOptions: ("StableHLOCompositeOptions", "CompositeAttributes"),
    tflite.BuiltinOptions2.StablehloCustomCallOptions: ("StablehloCustomCallOptions", "CustomAttributes"),
}
OPTION_NAMES = {code: name for name, code in vars(tflite.BuiltinOptions).items() if isinstance(code, int)}
LAST_OPTIONS_2 = max(code for code in vars(tflite.BuiltinOptions2).values() if isinstance(code, int))


@dataclass
class Wiring:
    """By tensor index."""

    uses: defaultdict[int, Uses] = field(default_factory=lambda: defaultdict(Uses))
    producers: dict[int, str] = field(default_factory=dict)


def op_types(buffer: FlatBuffer, model: Any) -> list[str]:
    return [
        elide(buffer.text(code, CUSTOM_CODE))
        or tflite.BUILTIN_OPCODE2NAME.get(code.BuiltinCode(), f"operator {code.BuiltinCode()}")
        for code in buffer.items(model, "OperatorCodes")
    ]


def read_operators(
    buffer: FlatBuffer, subgraph: Any, types: list[str], names: list[str], wiring: Wiring
) -> Iterator[Tensor | Unread]:
    """Yields what the options hold, and fills in `wiring`. An operator goes by the name of its first output."""
    for operator in buffer.items(subgraph, "Operators"):
        op_type = types[operator.OpcodeIndex()]
        outputs = [index for index in buffer.items(operator, "Outputs") if index >= 0]
        name = elide(names[outputs[0]]) if outputs else ""
        label = op_label(op_type, name)
        wiring.producers.update(dict.fromkeys(outputs, label))
        for position, index in enumerate(buffer.items(operator, "Inputs")):
            wiring.uses[index].add(label, INPUT_KINDS.get((op_type, position), "weight"))
        if buffer.vector(operator, CUSTOM_OPTIONS, 1, label).size or operator.LargeCustomOptionsSize():
            yield Unread(f"{label}: custom options, whose form only that operator knows")
        if _has_attributes(operator):
            yield Unread(f"{label}: attributes, whose form only that operator knows")
        yield from _options(buffer, operator, name, label)


def _has_attributes(operator: Any) -> bool:
    table, found = operator.BuiltinOptions2(), WITH_ATTRIBUTES.get(operator.BuiltinOptions2Type())
    if table is None or found is None:
        return False
    options = getattr(tflite, found[0])()
    options.Init(table.Bytes, table.Pos)
    return bool(getattr(options, f"{found[1]}Length")())


def _options(buffer: FlatBuffer, operator: Any, name: str, label: str) -> Iterator[Tensor | Unread]:
    table, options_name = operator.BuiltinOptions(), OPTION_NAMES.get(operator.BuiltinOptionsType())
    if options_name is None or operator.BuiltinOptions2Type() > LAST_OPTIONS_2:
        yield Unread(f"{label}: options that the installed schema does not know")
    elif table is not None and options_name in FLOAT_OPTIONS:
        options = getattr(tflite, options_name)()
        options.Init(table.Bytes, table.Pos)
        for option, kind in FLOAT_OPTIONS[options_name].items():
            if option == "Boundaries":
                data = buffer.vector(options, BOUNDARIES, FLOAT32.size, label)
                yield Tensor(f"{name}.{option}", kind, FLOAT32, (data.size // FLOAT32.size,), data, [label])
            else:
                yield Tensor(f"{name}.{option}", kind, FLOAT32, (), Numbers([getattr(options, option)()]), [label])
