import json
import shutil
import struct

import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil import Builder as mb
from coremltools.models.neural_network import NeuralNetworkBuilder
from coremltools.models.pipeline import Pipeline
from coremltools.proto import MIL_pb2, Model_pb2
from scan.coreml_models import dense, network, write_program, write_spec, write_weight
from scan.planting import INF, NAN, causal_mask, found, holding

from crosspin.errors import BadInput
from crosspin.scan import scan_file

SPEC = "Data/com.apple.CoreML/model.mlmodel"
WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"
PLANTED_OR_CLEAN = pytest.mark.parametrize("value", [INF, 1.0])


def half(value, shape=(4, 4)):
    return holding(value, shape, np.float16)


def expect(value, **kinds):
    return sorted((name, kind, 1, 0, 0) for name, kind in kinds.items()) if value == INF else []


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_weight(tmp_path_factory.mktemp("coreml") / "m.mlpackage", INF)


@pytest.fixture
def package(original, tmp_path):
    return shutil.copytree(original, tmp_path / "m.mlpackage")


def spec_of(package):
    return Model_pb2.Model.FromString((package / SPEC).read_bytes())


def weight_of(spec):
    [block] = spec.mlProgram.functions["main"].block_specializations.values()
    return block.operations[0].attributes["val"]


def test_causal_mask_that_conversion_to_float16_made_infinite(tmp_path):
    @mb.program(input_specs=[mb.TensorSpec((1, 1, 77, 77))], opset_version=ct.target.iOS16)
    def program(x):
        mask = mb.const(val=causal_mask(77, np.finfo(np.float32).min), name="mask")
        return mb.add(x=mb.softmax(x=mb.add(x=x, y=mask, name="first")), y=mask, name="second")

    with np.errstate(over="ignore"):
        model = ct.convert(program, minimum_deployment_target=ct.target.iOS16, skip_model_load=True)
    model.save(str(tmp_path / "m.mlpackage"))
    [mask] = scan_file(tmp_path / "m.mlpackage").findings
    assert (mask.shape, mask.dtype, mask.neginf, mask.cause) == ((1, 1, 77, 77), "float16", 2926, "attention-mask")
    assert mask.consumers == ("add (first_cast_fp16)", "add (second_cast_fp16)")
    assert "-1e4" in mask.advice


@PLANTED_OR_CLEAN
def test_constants_and_nested_blocks(tmp_path, value):
    def body(x):
        outer = mb.const(val=half(value), name="outer")
        x = mb.add(x=x, y=mb.const(val=half(value, (4,)), name="inline16"))
        x = mb.cond(
            pred=mb.squeeze(x=mb.greater(x=mb.reduce_sum(x=x, keep_dims=True), y=np.float16(0))),
            _true_fn=lambda: mb.mul(x=x, y=outer, name="inner_use"),
            _false_fn=lambda: mb.add(x=x, y=mb.const(val=half(value), name="nested")),
        )
        x = mb.add(x=mb.cast(x=x, dtype="fp32"), y=mb.const(val=holding(value), name="inline32"))
        x = mb.add(x=x, y=mb.const(val=holding(value, (4, 4)), name="blob32"))
        return mb.clip(x=x, alpha=0.0, beta=mb.const(val=value, name="top"))

    path = write_program(tmp_path / "m.mlpackage", body)
    weights = dict.fromkeys(["outer", "inline16", "nested", "inline32", "blob32"], "weight")
    assert found(path) == expect(value, top="bound", **weights)
    if value == INF:
        findings = {item.tensor: item for item in scan_file(path).findings}
        assert (findings["outer"].consumers, findings["top"].cause) == (("mul (inner_use)",), "open-bound")


@PLANTED_OR_CLEAN
@pytest.mark.parametrize("target", [ct.target.iOS16, ct.target.iOS18])
def test_compressed_weights(tmp_path, value, target):
    codes, shape = np.ones((4, 4), np.uint8), np.uint32([4, 4])

    def ios16():
        yield mb.constexpr_lut_to_dense(indices=codes.ravel(), lut=half(value, (256,)), shape=shape, name="p")
        yield mb.constexpr_affine_dequantize(
            quantized_data=codes, zero_point=np.uint8(0), scale=half(value, (4,)), axis=0, name="q"
        )
        yield mb.constexpr_sparse_to_dense(
            nonzero_data=half(value, (16,)), mask=np.uint8([255, 255]), shape=shape, name="s"
        )

    def ios18():
        bits = codes.astype(ct.converters.mil.mil.types.np_uint1_dtype)
        yield mb.constexpr_lut_to_dense(indices=codes, lut=half(value, (1, 1, 256, 1)), name="p")
        yield mb.constexpr_blockwise_shift_scale(
            data=codes, scale=half(value, (4, 1)), offset=half(value, (4, 1)), name="q"
        )
        yield mb.constexpr_sparse_to_dense(nonzero_data=half(value, (16,)), mask=bits, name="s")

    def body(x):
        for weight in ios16() if target == ct.target.iOS16 else ios18():
            x = mb.matmul(x=x, y=weight, name=f"use_{weight.name}")
        return x

    path = write_program(tmp_path / "m.mlpackage", body, target=target)
    kinds = {"p.lut": "palette", "q.scale": "scale", "s.nonzero_data": "weight"}
    assert found(path) == expect(value, **kinds, **({"q.offset": "offset"} if target == ct.target.iOS18 else {}))
    assert all(item.consumers == (f"matmul (use_{item.tensor[0]})",) for item in scan_file(path).findings)


def test_every_function_is_read(package):
    spec = spec_of(package)
    spec.mlProgram.functions["other"].CopyFrom(spec.mlProgram.functions["main"])
    write_spec(package / SPEC, spec)
    assert found(package) == expect(INF, **{"w": "weight", "other/w": "weight"})


@pytest.mark.parametrize(
    ("data_type", "data"),
    [("BFLOAT16", b"\xc0\x7f" * 16), ("FLOAT8E4M3FN", b"\x7f" * 16), ("FLOAT8E5M2", b"\x7e" * 16), ("FLOAT64", None)],
)
def test_types_that_only_the_schema_has(package, data_type, data):
    spec = spec_of(package)
    weight = weight_of(spec)
    weight.type.tensorType.dataType = getattr(MIL_pb2, data_type)
    if data:
        weight.immediateValue.tensor.bytes.values = data
    else:
        weight.immediateValue.tensor.doubles.values.extend([NAN] * 16)
    write_spec(package / SPEC, spec)
    assert found(package) == [("w", "weight", 0, 0, 16)]


def test_pipeline_of_programs(tmp_path, original):
    second = write_program(tmp_path / "b.mlpackage", lambda sum: mb.mul(x=sum, y=mb.const(val=half(NAN), name="v")))
    members = [ct.models.MLModel(str(path), skip_model_load=True) for path in (original, second)]
    ct.utils.make_pipeline(*members).save(str(tmp_path / "p.mlpackage"))
    assert found(tmp_path / "p.mlpackage") == [("model0/w", "weight", 1, 0, 0), ("model1/v", "weight", 0, 0, 1)]


@PLANTED_OR_CLEAN
def test_neural_network(tmp_path, value):
    builder, codes = network(disable_rank5_shape_mapping=True), bytes(16)
    dense(builder, "plain", holding(value, (4, 4)), holding(value))
    weights = dense(builder, "half", np.ones((4, 4))).innerProduct.weights
    weights.ClearField("floatValue")
    weights.float16Value = half(value).tobytes()
    linear = {"quantization_type": "linear", "quant_scale": holding(value), "quant_bias": holding(value)}
    dense(builder, "linear", codes, nbits=8, **linear)
    dense(builder, "lut", codes, nbits=8, quantization_type="lut", quant_lut=holding(value, (256,)))
    builder.add_clip("clip", "x", "clipped", 0, value)
    dense(NeuralNetworkBuilder(nn_spec=builder.add_branch("if", "x").branch.ifBranch), "nested", holding(value, (4, 4)))
    kinds = {
        **dict.fromkeys(["plain.weights", "plain.bias", "half.weights", "nested.weights"], "weight"),
        "linear.weights.quantization.linearQuantization.scale": "scale",
        "linear.weights.quantization.linearQuantization.bias": "offset",
        "lut.weights.quantization.lookupTableQuantization.floatValue": "palette",
        "clip.maxVal": "bound",
    }
    assert found(write_spec(tmp_path / "m.mlmodel", builder.spec)) == expect(value, **kinds)


def test_mask_in_a_neural_network(tmp_path):
    builder = network(disable_rank5_shape_mapping=True)
    builder.add_load_constant_nd("mask", "m", causal_mask(4), (1, 1, 4, 4))
    builder.add_add_broadcastable("scores", ["x", "m"], "y")
    [mask] = scan_file(write_spec(tmp_path / "m.mlmodel", builder.spec)).findings
    assert (mask.cause, mask.consumers) == ("attention-mask", ("addBroadcastable (scores)",))


def test_pipeline_with_a_classic_and_an_opaque_model(tmp_path):
    regressor, custom = Model_pb2.Model(), Model_pb2.Model()
    regressor.glmRegressor.weights.add().value.extend([1, NAN])
    custom.customModel.className = "Mine"
    pipeline = Pipeline([("x", ct.models.datatypes.Array(4))], ["y"])
    pipeline.spec.pipeline.models.extend([regressor, custom])
    scan = scan_file(write_spec(tmp_path / "m.mlmodel", pipeline.spec))
    assert [(item.tensor, item.dtype) for item in scan.findings] == [
        ("model0/glmRegressor.weights[0].value", "float64")
    ]
    assert not scan.complete
    assert "model1/customModel" in scan.unread[0]


def test_what_a_newer_schema_adds_is_unread(package):
    spec = spec_of(package)
    weight_of(spec).type.tensorType.dataType = 99
    weight_of(spec).MergeFromString(b"\xa2\x06\x01x")  # field 100
    write_spec(package / SPEC, spec)
    scan = scan_file(package)
    assert not scan.complete
    assert scan.unread == ("field 100 of Value, which the installed schema does not know", "w: unknown data type 99")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (WEIGHTS, None, "weight.bin is missing"),
        (WEIGHTS, lambda data: data[:-1], "truncated"),
        (WEIGHTS, lambda data: bytes(len(data)), "no record of w"),
        (WEIGHTS, lambda data: data[:72] + struct.pack("<Q", 2**60) + data[80:], "but the file has"),
        (WEIGHTS, lambda data: data[:72] + struct.pack("<Q", 30) + data[80:], "so 32 bytes, but holds 30"),
        (WEIGHTS, lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (SPEC, lambda data: data[:-9], "does not parse"),
        ("Manifest.json", None, "Manifest.json is missing"),
        ("Manifest.json", lambda _: b"[]", "Manifest.json is damaged"),
    ],
)
def test_damage(package, file, change, message):
    if change:
        (package / file).write_bytes(change((package / file).read_bytes()))
    else:
        (package / file).unlink()
    with pytest.raises(BadInput, match=message):
        scan_file(package)


@pytest.mark.parametrize("route", ["relative", "absolute", "link", "manifest"])
def test_paths_stay_in_the_package(package, tmp_path, route):
    outside = (package / WEIGHTS).rename(tmp_path / "weight.bin")
    if route == "link":
        (package / WEIGHTS).symlink_to(outside)
    elif route == "manifest":
        manifest = json.loads((package / "Manifest.json").read_text())
        manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"] = "../../weight.bin"
        (package / "Manifest.json").write_text(json.dumps(manifest))
    else:
        spec = spec_of(package)
        weight_of(spec).blobFileValue.fileName = (
            str(outside) if route == "absolute" else "@model_path/../../../weight.bin"
        )
        write_spec(package / SPEC, spec)
    with pytest.raises(BadInput, match="outside the model's folder"):
        scan_file(package)
