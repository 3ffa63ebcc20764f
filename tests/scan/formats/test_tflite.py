import inspect
import re
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as litert
from scan.planting import INF, NAN, TfliteModel, found, holding

from crosspin.errors import BadInput
from crosspin.scan import scan_file
from crosspin.scan.formats.tflite.operators import FLOAT_OPTIONS

REAL = Path(__file__).parents[1] / "from_tensorflow"
Quantization = litert.QuantizationParametersT


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.tflite"


@pytest.mark.parametrize("value", [INF, 1.0])
def test_every_hiding_place(path, value):
    model, options = TfliteModel(), litert.BuiltinOptions
    x = model.tensor("x", quantization=Quantization(min=[0.0], max=[value]))
    model.op("ADD", [x, model.tensor("w", holding(value))], model.tensor("sum"))
    model.tensor("q", np.int8([1, 2]), quantization=Quantization(scale=[1.0, value], zeroPoint=[0, 0]))
    model.tensor("sparse", holding(value), shape=[8, 8], sparsity=litert.SparsityParametersT(traversalOrder=[0, 1]))
    blocks = litert.BlockwiseQuantizationT(scales=model.tensor("block_scales", holding(value, dtype=np.float16)))
    model.tensor("blocks", np.int8([1]), quantization=Quantization(detailsType=2, details=blocks))
    leaky, buckets = litert.LeakyReluOptionsT(alpha=value), litert.BucketizeOptionsT(boundaries=[0.0, value])
    model.op("LEAKY_RELU", [x], model.tensor("a"), builtinOptionsType=options.LeakyReluOptions, builtinOptions=leaky)
    model.op("BUCKETIZE", [x], model.tensor("b"), builtinOptionsType=options.BucketizeOptions, builtinOptions=buckets)
    model.subgraph()
    model.op("PADV2", [-1, -1, model.tensor("pad", holding(value, (1,)))], model.tensor("padded"))
    kinds = {"x": "range", "q": "scale", "a.Alpha": "attribute", "b.Boundaries": "bound", "subgraph1/pad": "fill"}
    kinds.update(dict.fromkeys(["w", "sparse", "block_scales"], "weight"))
    expected = sorted((name, kind, 1, 0, 0) for name, kind in kinds.items())
    assert found(model.write(path)) == (expected if value == INF else [])


@pytest.mark.parametrize(
    "dtype",
    ["f2", "f4", "f8", "c8", "c16", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2],
    ids=str,
)
def test_each_type(path, dtype):
    model = TfliteModel()
    model.tensor("w", holding(NAN, dtype=dtype))
    assert found(model.write(path)) == [("w", "weight", 0, 0, 1)]


def test_every_options_table_with_a_float_is_listed():
    tables = re.split(r"^class ", inspect.getsource(litert), flags=re.MULTILINE)
    with_floats = {table.partition("(")[0] for table in tables if re.search("Float(32|64)Flags", table)}
    assert with_floats == {*FLOAT_OPTIONS, "QuantizationParameters"}


def test_calibration_by_tensorflow_names_the_softplus():
    findings = scan_file(REAL / "ranges.tflite").findings
    assert [(item.tensor, item.kind, item.posinf, item.producer, item.consumers, item.cause) for item in findings] == [
        ("Softplus1", "range", 1, "EXP (Softplus1)", ("ADD (Softplus2)",), "activation-overflow"),
        ("Softplus2", "range", 1, "ADD (Softplus2)", ("LOG (Softplus3)",), "saturated-range"),
    ]


def test_data_that_tensorflow_put_after_the_flatbuffer():
    assert found(REAL / "trailing_nan.tflite") == [("matmul", "weight", 0, 0, 1)]


def test_int8_by_tensorflow_is_clean():
    assert found(REAL / "int8.tflite") == []


def test_unread_parts(path):
    model = TfliteModel()
    model.op("CUSTOM", [], model.tensor("y"), customOptions=[1, 2, 3])
    model.tensor("new", holding(1), type=99)
    model.tensor("far", externalBuffer=1)
    model.tensor("odd", quantization=Quantization(detailsType=1, details=litert.CustomQuantizationT(custom=[1])))
    scan = scan_file(model.write(path))
    assert not scan.complete
    assert [part.partition(":")[0] for part in scan.unread] == ["CUSTOM (y)", "new", "far", "odd"]


@pytest.mark.parametrize(("fields", "message"), [({"shape": [5]}, "but holds 16"), ({"buffer": 7}, "out of range")])
def test_damaged_tensor(path, fields, message):
    model = TfliteModel()
    model.tensor("w", holding(1), **fields)
    with pytest.raises(BadInput, match=message):
        scan_file(model.write(path))


def test_a_buffer_longer_than_the_file(path):
    model, data = TfliteModel(), b"integers"
    model.tensor("w", np.frombuffer(data, np.int8))
    path.write_bytes(model.write(path).read_bytes().replace(struct.pack("<I", 8) + data, b"\xff" * 4 + data))
    with pytest.raises(BadInput, match="buffer 1 should take 4,294,967,295 bytes"):
        scan_file(path)


def test_one_table_listed_over_and_over_is_refused(path):
    class Repeated(litert.TensorT):
        offset = None

        def Pack(self, builder):
            self.offset = self.offset or super().Pack(builder)
            return self.offset

    model = TfliteModel()
    model.model.subgraphs[0].tensors = [Repeated(name="n" * 1000)] * 1000
    with pytest.raises(BadInput, match="longer than the file can hold"):
        scan_file(model.write(path))


def test_a_composite_operators_attributes_are_listed_as_unread(path):
    model, options = TfliteModel(), litert.StableHLOCompositeOptionsT(name="norm", compositeAttributes=[1, 2])
    kind = litert.BuiltinOptions2.StableHLOCompositeOptions
    model.op("STABLEHLO_COMPOSITE", [], model.tensor("y"), builtinOptions2Type=kind, builtinOptions2=options)
    assert "attributes" in scan_file(model.write(path)).unread[0]
