"""OpenVINO IR: a graph in XML, whose constants lie in the .bin file of the same name."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Tensor, Unread, op_label

FLOATS = {
    "f16": floats.FLOAT16,
    "bf16": floats.BFLOAT16,
    "f32": floats.FLOAT32,
    "f64": floats.FLOAT64,
    "f8e4m3": floats.FLOAT8_E4M3FN,
    "f8e5m2": floats.FLOAT8_E5M2,
    "f8e8m0": floats.FLOAT8_E8M0FNU,
}
ALWAYS_FINITE = {"boolean", "string", "nf4", "f4e2m1"} | {
    f"{sign}{bits}" for sign in "iu" for bits in (1, 2, 3, 4, 6, 8, 16, 32, 64)
}
FIRST_VERSION = 10  # older ones keep their weights inside the layers that use them
MAX_GRAPH_BYTES = 500_000_000


def data_files(path: Path) -> set[Path]:
    return {path.with_suffix(".bin")}


def read(path: Path) -> Iterator[Tensor | Unread]:
    if InFile.whole(path).size > MAX_GRAPH_BYTES:
        raise BadInput(f"its graph is over the limit of {MAX_GRAPH_BYTES:,} bytes")
    try:
        net = ElementTree.parse(path).getroot()
        if int(net.attrib["version"]) < FIRST_VERSION:
            yield Unread(f"IR version {net.attrib['version']}, from before OpenVINO 2020")
            return
        graphs = [each for each in net.iter() if each.find("layers") is not None]  # with those of loops and branches
        if not graphs:
            raise BadInput("damaged: it has no layers")
        for graph in graphs:
            yield from _constants(graph, path.with_suffix(".bin"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BadInput(f"truncated or damaged: {error}") from None


def _constants(graph: ElementTree.Element, weights: Path) -> Iterator[Tensor | Unread]:
    layers = {layer.attrib["id"]: layer for layer in graph.iterfind("layers/layer")}
    readers = defaultdict(list)
    for edge in graph.iterfind("edges/edge"):
        readers[edge.attrib["from-layer"]].append(edge.attrib["to-layer"])
    for id, layer in layers.items():
        if layer.attrib["type"] != "Const":
            continue
        name, data = layer.get("name", id), layer.findall("data")[0].attrib
        if data["element_type"] in FLOATS:
            if not weights.exists():
                raise BadInput(f"its weights, {weights.name}, are missing")
            stored = InFile.whole(weights).part(int(data["offset"]), int(data["size"]), name)
            shape = tuple(int(size) for size in data["shape"].split(",") if size.strip())
            # A compressed weight is widened first, which says nothing of its use.
            users = [layers[user] for each in readers[id] for user in _past_convert(each, layers, readers)]
            consumers = [op_label(user.attrib["type"], user.get("name", "")) for user in users]
            yield Tensor(name, _kind(users), FLOATS[data["element_type"]], shape, stored, consumers)
        elif data["element_type"] not in ALWAYS_FINITE:
            yield Unread(f"{name}: unknown data type {data['element_type']}")


def _past_convert(id: str, layers: dict[str, ElementTree.Element], readers: dict[str, list[str]]) -> list[str]:
    return readers[id] if layers[id].attrib["type"] == "Convert" else [id]


def _kind(users: list[ElementTree.Element]) -> str:
    return "range" if users and all(user.attrib["type"] == "FakeQuantize" for user in users) else "weight"
