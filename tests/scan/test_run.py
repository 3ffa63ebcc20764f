"""`scan --run`, on small models whose overflows can be worked out by hand."""

import itertools
import json
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
from coremltools.converters.mil import Builder as mb
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx.numpy_helper import from_array
from onnx.reference import ReferenceEvaluator
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from scan.coreml_models import write_program
from scan.planting import INF, found, holding, write_onnx, write_safetensors

from crosspin.cell.evaluator import inputs, onnx_graph, tflite_graph
from crosspin.cell.evaluator.diagnosis import diagnose
from crosspin.cell.evaluator.evaluate import Precision, as_stored, evaluate
from crosspin.cell.evaluator.graph import NotEvaluated
from crosspin.cli import main

TFLITE = Path(__file__).with_name("from_tensorflow")
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
X = np.array([[400, 3, -2, 1]], "f")
SMALLEST = np.finfo("f").min


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("x.npz", x=X)


def write(nodes, takes=(("x", FLOAT, [1, 4]),), path="model.onnx", **weights):
    declared = [helper.make_tensor_value_info(*item) for item in takes]
    stored = [from_array(np.asarray(value, getattr(value, "dtype", "f")), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "graph", declared, [helper.make_tensor_value_info("y", FLOAT, None)], stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return Path(path)


def rms_norm(source="x"):
    """T5's, whose square leaves fp16 from 256 on."""
    return [
        make_node("Mul", [source, source], ["squares"], name="/block.0/norm/Mul"),
        make_node("ReduceMean", ["squares"], ["mean"], name="/block.0/norm/ReduceMean", axes=[-1]),
        make_node("Sqrt", ["mean"], ["root"], name="/block.0/norm/Sqrt"),
        make_node("Div", [source, "root"], ["y"], name="/block.0/norm/Div"),
    ]


def diagnosed(path, **given):
    graph = onnx_graph.read(path, path.parent)
    return diagnose(graph, given or {"x": X})


def scanned(capsys, *words):
    status = main(["scan", "--run", "--json", *map(str, words)])
    return status, json.loads(capsys.readouterr().out)["files"][0]["run"]


def test_an_overflow_that_leaves_finite_and_wrong_outputs(capsys):
    path = write(rms_norm())
    status, run = scanned(capsys, path, "--inputs", "x.npz")
    first = run["first"]
    assert (status, run["harmless"], run["error"], run["precision"]) == (1, False, 1, "converted")
    assert (first["tensor"], first["module"], first["largest"], first["posinf"]) == ("squares", "block.0.norm", 16e4, 1)
    assert first["consumers"] == ["ReduceMean (/block.0/norm/ReduceMean)"]
    assert run["keep_fp32"] == [node.name for node in rms_norm()]
    assert run["error_with_keep_fp32"] < 1e-3
    assert main(["scan", str(path), "--inputs", "x.npz"]) == 1
    assert "first: Mul (/block.0/norm/Mul) in block.0.norm reaches 160,000" in capsys.readouterr().out


def test_a_stored_fp16_model_gives_what_the_reference_evaluator_does():
    converted = OnnxModel(convert_float_to_float16(onnx.load(write(rms_norm())), keep_io_types=True))
    onnx.save(converted.model, "half.onnx")  # with its casts last, out of order
    converted.topological_sort()
    graph = onnx_graph.read(Path("half.onnx"), Path())
    for x in (X, X / 7):
        with np.errstate(over="ignore"):
            (expected,) = ReferenceEvaluator(converted.model).run(None, {"x": x})
        np.testing.assert_array_equal(evaluate(graph, {"x": x}, as_stored(graph))["y"], expected)
    assert [fault.tensor for fault in diagnosed(Path("half.onnx")).faults] == ["squares"]


def test_an_overflow_that_tanh_absorbs_is_harmless(capsys):
    path = write([make_node("Pow", ["x", "three"], ["cubes"]), make_node("Tanh", ["cubes"], ["y"])], three=3)
    status, run = scanned(capsys, path, "--inputs", "x.npz")
    assert (status, run["harmless"], run["first"]["tensor"], run["keep_fp32"]) == (0, True, "cubes", [])


def test_a_mask_is_no_overflow():
    nodes = [make_node("Add", ["x", "mask"], ["scores"]), make_node("Softmax", ["scores"], ["y"])]
    result = diagnosed(write(nodes, mask=[0, SMALLEST, 0, -INF]), x=-X / 10)
    assert (result.faults, result.is_harmless) == ([], True)


def test_a_row_that_is_all_masked_is_named():
    nodes = [make_node("Add", ["x", "mask"], ["scores"]), make_node("Softmax", ["scores"], ["y"])]
    result = diagnosed(write(nodes, mask=[SMALLEST] * 4), x=np.full((1, 4), -20, "f"))
    assert ([fault.op.type for fault in result.faults], result.is_harmless) == (["Softmax"], False)


def test_no_advice_is_given_that_does_not_restore_the_outputs():
    """The small difference of two weights is lost as they are rounded, and no op's values are large."""
    weights = np.array([[1, 1], [-1.0001, -1.0002], [0, 0], [0, 0]], "f")
    result = diagnosed(write([make_node("MatMul", ["x", "w"], ["y"])], w=weights), x=np.ones((1, 4), "f"))
    assert (result.faults, result.is_harmless, result.keep) == ([], False, ())


def test_a_token_is_right_or_wrong():
    scores = np.zeros((1, 1000), "f")
    scores[0, -2:] = 2048, 2048.5  # one number in fp16
    nodes = [make_node("Relu", ["x"], ["scores"]), make_node("ArgMax", ["scores"], ["y"], axis=1)]
    assert diagnosed(write(nodes, [("x", FLOAT, scores.shape)]), x=scores).error == 1


def test_a_discarded_logarithm_of_zero_fails_nothing(capsys):
    nodes = [
        make_node("Log", ["distances"], ["logarithms"]),
        make_node("Max", ["logarithms", "zero"], ["bias"]),
        make_node("Add", ["x", "bias"], ["y"]),
    ]
    status, run = scanned(capsys, write(nodes, distances=[0, 1, 2, 3], zero=0))
    assert (status, run["harmless"], run["first"]["cause"]) == (0, True, "position-arithmetic")


@pytest.mark.parametrize(("taken", "faults"), [(True, ["squares"]), (False, [])])
def test_only_the_branch_that_is_taken_is_run(taken, faults):
    def branch(nodes, factor):
        nodes = [make_node("Mul", ["x", "factor"], ["scaled"]), *nodes]
        nodes[-1].output[0] = "result"
        output = helper.make_tensor_value_info("result", FLOAT, None)
        return helper.make_graph(nodes, "branch", [], [output], [from_array(np.float32(factor), "factor")])

    branches = {"then_branch": branch(rms_norm("scaled"), 1), "else_branch": branch(rms_norm("scaled"), 0.01)}
    path = write([make_node("If", ["taken"], ["y"], **branches)], taken=np.array(taken))
    assert [fault.tensor for fault in diagnosed(path).faults] == faults


def test_what_cannot_be_run_is_never_clean(capsys):
    status, run = scanned(capsys, write([make_node("NoSuchOp", ["x"], ["y"])]))
    assert (status, run["harmless"]) == (3, False)
    assert "NoSuchOp" in run["not_run"][0]
    assert scanned(capsys, write_safetensors(Path("w.safetensors"), w=holding(1)))[0] == 3


def test_a_checkpoint_beside_its_export_needs_no_run(capsys):
    write_safetensors(Path("w.safetensors"), w=holding(1))
    assert main(["scan", "--run", "w.safetensors", str(write([make_node("Relu", ["x"], ["y"])]))]) == 0
    assert "model.onnx: clean" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": X, "b": X}, "it lacks x; it has a, b"),
        ({"x": X.T}, r"shape \[4, 1\], and the model takes \[1, 4\]"),
        ({"x": X * np.nan}, "holds NaN"),
        ({"x": X.astype(str)}, "the model takes float32"),
        ({"x": np.array([{}])}, "no .npz file of numbers"),
    ],
)
def test_inputs_that_do_not_fit(arrays, message):
    np.savez("given.npz", **arrays)
    with pytest.raises(inputs.UnusableInputs, match=message):
        inputs.given(onnx_graph.read(write(rms_norm()), Path()), Path("given.npz"))


def test_a_file_that_is_no_npz_is_bad_input(capsys):
    Path("x.npz").write_text("1, 2, 3")
    assert main(["scan", str(write(rms_norm())), "--inputs", "x.npz"]) == 2
    assert "x.npz does not fit model.onnx" in capsys.readouterr().err


def test_generated_inputs_follow_the_names_and_the_vocabulary():
    free = ["batch", "tokens"]
    takes = [(name, INT64, free) for name in ("input_ids", "attention_mask", "token_type_ids", "position_ids")]
    takes += [("pixel_values", FLOAT, ["batch", "channels", "height", "width"])]
    takes += [("past_key_values.0.key", FLOAT, ["batch", 2, "past_tokens", 8])]
    path = write([make_node("Gather", ["table", "input_ids"], ["y"])], takes, table=np.ones((50, 2), "f"))
    made = inputs.generated(onnx_graph.read(path, Path()))
    assert [array.shape for array in made.values()] == [*[(1, 64)] * 4, (1, 3, 224, 224), (1, 2, 0, 8)]
    assert (made["input_ids"].min(), made["attention_mask"].sum(), made["token_type_ids"].any()) == (0, 48, False)
    assert 10 < made["input_ids"].max() < 50
    assert made["position_ids"].tolist() == [list(range(64))]


def test_an_input_of_an_absurd_size_is_refused():
    with pytest.raises(NotEvaluated, match="would hold over"):
        inputs.generated(onnx_graph.read(write(rms_norm(), [("x", FLOAT, [10**6, 10**6])]), Path()))


def test_memory_does_not_grow_with_depth():
    names = ["x", *map(str, range(40)), "y"]
    x = np.ones((1, 1 << 16), "f")
    path = write([make_node("Neg", [a], [b]) for a, b in itertools.pairwise(names)], [("x", FLOAT, x.shape)])
    tracemalloc.start()
    diagnosed(path, x=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * x.nbytes


def test_large_tensors_are_read_from_their_place_in_the_file(capsys):
    large = holding(INF, (200, 200))
    nodes = [make_node("Constant", [], ["c"], value=from_array(-large))]
    assert found(write_onnx(Path("large.onnx"), nodes, [from_array(large, "w")])) == [
        ("c", "weight", 0, 1, 0),
        ("w", "weight", 1, 0, 0),
    ]
    path = write([make_node("MatMul", ["x", "w"], ["y"])], w=np.full((4, 5000), 200, "f"))
    assert scanned(capsys, path, "--inputs", "x.npz")[1]["first"]["largest"] == 200 * X.sum()


def test_core_ml_names_the_module_by_its_weight(capsys):
    def body(x):
        variance = mb.reduce_mean(x=mb.square(x=x, name="squares"), axes=[-1], keep_dims=True)
        weight = mb.const(val=np.ones(4, np.float16), name="block_0_norm_weight_to_fp16")
        return mb.mul(x=mb.mul(x=x, y=mb.rsqrt(x=variance, epsilon=np.float16(1e-4))), y=weight)

    status, run = scanned(capsys, write_program(Path("norm.mlpackage"), body, X.shape), "--inputs", "x.npz")
    assert (status, run["precision"], run["first"]["producer"]) == (1, "stored", "square (squares)")
    assert (run["first"]["module"], run["error_with_keep_fp32"] < 0.01) == ("block_0_norm", True)


def test_tflite_names_the_tensor_that_stops_calibration(capsys):
    status, run = scanned(capsys, TFLITE / "ranges.tflite")
    assert (status, run["harmless"]) == (1, True)
    assert (run["first"]["producer"], run["first"]["cause"]) == ("EXP (Softplus1)", "non-finite-in-float32")


@pytest.mark.parametrize("name", ["int8", "ranges"])
def test_tflite_op_by_op_gives_what_the_whole_model_does(name):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    path, x = TFLITE / f"{name}.tflite", np.linspace(0, 2, 8, dtype="f")[None]
    whole = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    graph = tflite_graph.read(path)
    (expected,) = whole.get_signature_runner()(x=x).values()
    np.testing.assert_allclose(*evaluate(graph, {"x": x}, Precision()).values(), expected, rtol=1e-6)
