"""Small models from each format's own writer, and a summary of what a scan finds in them."""

import flatbuffers
import gguf
import ml_dtypes
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as litert
from onnx import helper
from safetensors import TensorSpec, serialize_file

from crosspin.scan import scan_file

INF, NAN = np.inf, np.nan
DTYPES = [np.dtype(name) for name in ("float16", "float32", "float64")] + [
    np.dtype(getattr(ml_dtypes, name))
    for name in ("bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu")
]


def holding(value, shape=(4,), dtype=np.float32):
    array = np.linspace(1, 2, int(np.prod(shape))).astype(dtype).reshape(shape)
    array.flat[-1] = value
    return array


def causal_mask(size, fill=-INF, dtype=np.float32):
    return np.triu(np.full((size, size), fill, dtype), 1)[None, None]


def found(path):
    """Sorted (tensor, kind, +inf, -inf, NaN) for a model that must be read whole."""
    scan = scan_file(path)
    assert (scan.complete, scan.unread) == (True, ())
    return sorted((item.tensor, item.kind, item.posinf, item.neginf, item.nan) for item in scan.findings)


def write_safetensors(path, **arrays):
    specs = {
        name: TensorSpec(dtype=array.dtype.name, shape=array.shape, data_ptr=array.ctypes.data, data_len=array.nbytes)
        for name, array in arrays.items()
    }
    serialize_file(specs, path, metadata={"format": "np"})
    return path


def write_gguf(path, raw_dtype=None, options=None, **arrays):
    writer = gguf.GGUFWriter(path, "llama", **(options or {}))
    writer.add_custom_alignment(16)
    writer.add_token_list(["a", "bc"])
    writer.add_token_scores([0.0, -1.0])
    for name, array in arrays.items():
        writer.add_tensor(name, array, raw_dtype=raw_dtype)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def onnx_graph(nodes=(), initializers=(), sparse=()):
    return helper.make_graph(nodes, "graph", [], [], initializers, sparse_initializer=sparse)


def write_onnx(path, nodes=(), initializers=(), sparse=(), functions=(), **options):
    onnx.save(helper.make_model(onnx_graph(nodes, initializers, sparse), functions=functions), path, **options)
    return path


class TfliteModel:
    """Built with LiteRT's schema, which is newer than the one that the scanner reads with."""

    def __init__(self):
        self.model = litert.ModelT(version=3, subgraphs=[], buffers=[litert.BufferT()], operatorCodes=[])
        self.subgraph()

    def subgraph(self):
        self.model.subgraphs.append(litert.SubGraphT(tensors=[], operators=[]))

    def tensor(self, name, array=None, **fields):
        if array is not None:
            self.model.buffers.append(litert.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
            code = getattr(litert.TensorType, array.dtype.name.upper())
            fields = {"shape": list(array.shape), "type": code, "buffer": len(self.model.buffers) - 1, **fields}
        tensors = self.model.subgraphs[-1].tensors
        tensors.append(litert.TensorT(name=name, **fields))
        return len(tensors) - 1

    def op(self, op_type, inputs, output, **fields):
        code = getattr(litert.BuiltinOperator, op_type)
        self.model.operatorCodes.append(litert.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        index = len(self.model.operatorCodes) - 1
        operator = litert.OperatorT(opcodeIndex=index, inputs=inputs, outputs=[output], **fields)
        self.model.subgraphs[-1].operators.append(operator)

    def write(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path
