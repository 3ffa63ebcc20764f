import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx.numpy_helper import from_array
from scan.planting import DTYPES, INF, NAN, causal_mask, found, holding, onnx_graph, write_onnx

from crosspin.errors import BadInput
from crosspin.scan import scan_file

EXTERNAL = {"save_as_external_data": True, "location": "data.bin", "size_threshold": 0, "convert_attribute": True}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("options", [{}, EXTERNAL])
@pytest.mark.parametrize("value", [INF, 1.0])
def test_every_hiding_place(path, value, options):
    def tensor(name=""):
        return from_array(holding(value), name)

    def sparse(name):
        return helper.make_sparse_tensor(tensor(name), from_array(np.arange(4)), [10])

    then = onnx_graph([make_node("Add", ["x", "outer"], ["t"], "inner_use")], [tensor("inner")])
    otherwise = onnx_graph([make_node("Constant", [], ["deep"], value=tensor())])
    nodes = [
        make_node("Constant", [], ["constant"], value=tensor()),
        make_node("Constant", [], ["one_float"], value_float=value),
        make_node("Constant", [], ["floats"], value_floats=[0.0, value]),
        make_node("Constant", [], ["sparse_constant"], sparse_value=sparse("")),
        make_node("ConstantOfShape", ["x"], ["filled"], value=tensor()),
        make_node("LeakyRelu", ["x"], ["leaky"], alpha=value),
        make_node("Clip", ["x", "", "top"], ["clipped"]),
        make_node("DequantizeLinear", ["x", "step"], ["real"]),
        make_node("If", ["x"], ["if"], then_branch=then, else_branch=otherwise),
        make_node("Mine", [], ["mine"], domain="mine", tables=[tensor()], bodies=[onnx_graph([], [tensor("w")])]),
    ]
    body, default = make_node("Constant", [], ["c"], value=tensor()), helper.make_attribute("default", value)
    function = helper.make_function("mine", "F", [], ["c"], [body], [], attribute_protos=[default])
    stored = [*map(tensor, ["outer", "top", "step", "m_scale"]), from_array(np.int8([1]), "m_quantized")]
    write_onnx(path, nodes, stored, [sparse("sparse")], [function], **options)
    weights = ["outer", "sparse", "constant", "one_float", "floats", "sparse_constant", "F/c", "mine.bodies[0]/w"]
    kinds = {
        **dict.fromkeys([*weights, "if.then_branch/inner", "if.else_branch/deep"], "weight"),
        **dict.fromkeys(["leaky.alpha", "mine.tables[0]", "F/default"], "attribute"),
        **{"top": "bound", "step": "scale", "m_scale": "scale", "filled.value": "fill"},
    }
    assert found(path) == (sorted((name, kind, 1, 0, 0) for name, kind in kinds.items()) if value == INF else [])
    if value == INF:
        assert {item.tensor: item.consumers for item in scan_file(path).findings}["outer"] == ("Add (inner_use)",)


def test_training_graphs(path):
    model = helper.make_model(onnx_graph())
    model.training_info.add().algorithm.initializer.append(from_array(holding(NAN), "rate"))
    onnx.save(model, path)
    assert found(path) == [("training0.algorithm/rate", "weight", 0, 0, 1)]


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype("complex64"), np.dtype("complex128")], ids=str)
def test_each_type_raw_and_in_its_typed_field(path, dtype):
    array = holding(NAN, dtype=dtype)
    typed = helper.make_tensor("typed", helper.np_dtype_to_tensor_dtype(dtype), [4], array)
    assert not typed.raw_data
    write_onnx(path, initializers=[from_array(array, "raw"), typed])
    assert found(path) == [("raw", "weight", 0, 0, 1), ("typed", "weight", 0, 0, 1)]


def test_mask_in_a_constant_node(path):
    constant = make_node("Constant", [], ["mask"], value=from_array(causal_mask(77)))
    [mask] = scan_file(write_onnx(path, [constant, make_node("Add", ["x", "mask"], ["y"], "scores")])).findings
    assert (mask.neginf, mask.cause, mask.consumers) == (2926, "attention-mask", ("Add (scores)",))


def test_a_bound_that_is_also_added_is_a_weight(path):
    nodes = [make_node("Clip", ["x", "low"], ["a"]), make_node("Add", ["x", "low"], ["b"])]
    [finding] = scan_file(write_onnx(path, nodes, [from_array(np.float32(-INF), "low")])).findings
    assert (finding.kind, finding.cause) == ("weight", "")


def test_unread_parts(path):
    compiled = make_node("EPContext", [], ["y"], ep_cache_context=b"\x00")
    scan = scan_file(write_onnx(path, [compiled], [TensorProto(name="new", data_type=99, raw_data=b"\xff")]))
    assert not scan.complete
    assert [part.partition(":")[0] for part in scan.unread] == ["new", "EPContext (y)"]


def test_a_name_that_is_not_utf8(path):
    write_onnx(path, initializers=[from_array(holding(INF), "name")])
    path.write_bytes(path.read_bytes().replace(b"name", b"na\xffe"))
    assert found(path) == [("na\\xffe", "weight", 1, 0, 0)]


def external(name="w", data_type=TensorProto.FLOAT, size=4, **entries):
    pairs = [{"key": key, "value": str(value)} for key, value in entries.items()]
    return TensorProto(name=name, data_type=data_type, dims=[size], data_location="EXTERNAL", external_data=pairs)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (external(location="gone.bin"), "gone.bin is missing"),
        (external(location="gone.bin", data_type=TensorProto.INT8), "gone.bin is missing"),
        (external(location="data.bin", data_type=TensorProto.INT64), "truncated"),
        (external(location="data.bin", offset=4), "truncated"),
        (external(location="data.bin", offset=-4), "truncated"),
        (external(location="data.bin", length=2**62), "but the file has 16"),
        (external(location="data.bin", length=8), "so 16 bytes, but holds 8"),
        (external(location="data.bin", length="many"), "no valid location"),
        (external(location="../data.bin"), "outside the model's folder"),
        (external(location="a\0b"), "not a path"),
        (external(location="."), "not a regular file"),
        (TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2**40]), "but holds 0"),
        (TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[-1, -1], float_data=[1]), "negative dimension"),
    ],
)
def test_damage(path, tensor, message):
    path.with_name("data.bin").write_bytes(bytes(16))
    path.write_bytes(helper.make_model(onnx_graph([], [tensor])).SerializeToString())
    with pytest.raises(BadInput, match=message):
        scan_file(path)


def test_shared_data_is_fine_but_endless_overlap_is_refused(path):
    path.with_name("data.bin").write_bytes(holding(INF, (100,)).tobytes())
    write_onnx(path, initializers=[external(f"w{i}", size=100, location="data.bin") for i in range(10)])
    assert len(found(path)) == 10
    write_onnx(path, initializers=[external(f"w{i}", size=90 + i, location="data.bin") for i in range(10)])
    with pytest.raises(BadInput, match="overlap"):
        scan_file(path)
