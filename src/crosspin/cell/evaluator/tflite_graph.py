"""Reads a TFLite model as a graph whose ops LiteRT computes, one at a time and in float32."""

from __future__ import annotations

import copy
import functools
import mmap
from pathlib import Path
from typing import Any, Callable, Iterator

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter
from ai_edge_litert import schema_py_generated as schema

from crosspin.cell.evaluator.graph import Graph, Input, NotEvaluated, Op

_TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_OPS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_FLOATS = (schema.TensorType.FLOAT16, schema.TensorType.FLOAT32)
_CONTROL_FLOW = ("CALL_ONCE", "IF", "STABLEHLO_WHILE", "VAR_HANDLE", "WHILE")


def read(path: Path) -> Graph:
    with path.open("rb") as file:
        reader = _Reader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    signature, *others = reader.model.signatureDefs or [None]
    main = reader.model.subgraphs[signature.subgraphIndex if signature else 0]
    # A signature's names are the ones that users feed.
    names = reader.names(main, {item.tensorIndex: _text(item.name) for item in signature.inputs} if signature else {})
    ops = list(reader.ops(main, names))
    computed = [main.tensors[index] for operator in main.operators or () for index in operator.outputs]
    return Graph(
        inputs=[_input(names[index], main.tensors[index]) for index in main.inputs],
        constants=reader.constants,
        ops=ops,
        outputs=[names[index] for index in main.outputs],
        is_quantized=any(tensor.quantization and tensor.quantization.scale is not None for tensor in computed),
        left_out=[f"the signature {_text(other.signatureKey)}" for other in others],
    )


def _input(name: str, tensor: Any) -> Input:
    shape = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    return Input(name, _TYPES[tensor.type], tuple(int(size) if size >= 0 else "" for size in _listed(shape)))


class _Reader:
    def __init__(self, data: Any) -> None:
        self._data, self.model = data, schema.ModelT.InitFromPackedBuf(data)
        self._taken: set[str] = set()
        self.constants: dict[str, Callable[[], Any]] = {}

    def names(self, subgraph: Any, given: dict[int, str]) -> list[str]:
        """Name each tensor. The format lets names repeat."""
        names = []
        for index, tensor in enumerate(subgraph.tensors):
            name = _text(tensor.name) or "tensor"
            names.append(given.get(index) or (f"{name}#{len(self._taken)}" if name in self._taken else name))
            self._taken.add(names[-1])
        return names

    def ops(self, subgraph: Any, names: list[str]) -> Iterator[Op]:
        for operator in subgraph.operators or ():
            code = self.model.operatorCodes[operator.opcodeIndex]
            kind = _OPS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "an unknown op")
            if kind in _CONTROL_FLOW:
                raise NotEvaluated(f"the evaluator does not follow {kind}")
            if kind == "STABLEHLO_COMPOSITE":
                yield from self._decomposed(operator, subgraph, names)
                continue
            fed = [index for index in dict.fromkeys(operator.inputs) if index >= 0 and self._is_fed(subgraph, index)]
            for index in fed:
                if self._bytes(subgraph.tensors[index]).size:
                    self.constants[names[index]] = functools.partial(self._array, subgraph.tensors[index])
            compute: Callable[[list[Any]], Any] = functools.partial(self._run, subgraph, operator, fed, kind)
            if kind == "DEQUANTIZE" and subgraph.tensors[operator.inputs[0]].type in _FLOATS:
                compute = list
            reads, writes = [names[index] for index in fed], [names[index] for index in operator.outputs]
            is_half = subgraph.tensors[operator.outputs[0]].type == schema.TensorType.FLOAT16
            module = writes[0].partition(";")[0].rpartition("/")[0]
            yield Op(writes[0], kind, reads, writes, compute, is_half, module)

    def _decomposed(self, operator: Any, outer: Any, names: list[str]) -> Iterator[Op]:
        inner = copy.copy(self.model.subgraphs[operator.builtinOptions2.decompositionSubgraphIndex])
        inner.tensors = list(inner.tensors)
        pairs = [*zip(inner.inputs, operator.inputs), *zip(inner.outputs, operator.outputs)]
        for own, given in pairs:
            inner.tensors[own] = outer.tensors[given]
        return self.ops(inner, self.names(inner, {own: names[given] for own, given in pairs}))

    def _is_fed(self, subgraph: Any, index: int) -> bool:
        """Whether the evaluator hands a tensor over. Kernels want their other constants, and their state, stored."""
        tensor = subgraph.tensors[index]
        is_plain = tensor.type in _FLOATS and not tensor.sparsity
        return not tensor.isVariable and (is_plain or not self._bytes(tensor).size)

    def _bytes(self, tensor: Any) -> Any:
        buffer = self.model.buffers[tensor.buffer]
        if buffer.offset > 1:  # a large model keeps its data after the flatbuffer
            return np.frombuffer(self._data, np.uint8, buffer.size, buffer.offset)
        return np.asarray(() if buffer.data is None else buffer.data, np.uint8)

    def _array(self, tensor: Any) -> Any:
        shape = _listed(tensor.shape)
        return np.frombuffer(self._bytes(tensor), _TYPES[tensor.type], int(np.prod(shape))).reshape(shape)

    def _run(self, subgraph: Any, operator: Any, fed: list[int], kind: str, operands: list[Any]) -> list[Any]:
        content = self._alone(subgraph, operator, dict(zip(fed, operands)))
        resolver = interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        try:
            runtime = interpreter.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
            runtime.allocate_tensors()
            for details, operand in zip(runtime.get_input_details(), operands):
                runtime.set_tensor(details["index"], operand)
            runtime.invoke()
            return [runtime.get_tensor(details["index"]) for details in runtime.get_output_details()]
        except (RuntimeError, ValueError) as error:
            name = _text(subgraph.tensors[operator.outputs[0]].name)
            raise NotEvaluated(f"{kind} ({name}) failed: {error}") from None

    def _alone(self, subgraph: Any, operator: Any, fed: dict[int, Any]) -> bytes:
        """Write a model of one op, for operands of these shapes and with float32 for fp16."""
        used = [*operator.inputs, *operator.outputs, *_listed(operator.intermediates)]
        places = {index: place for place, index in enumerate(dict.fromkeys(index for index in used if index >= 0))}
        model, alone, step = schema.ModelT(), schema.SubGraphT(), copy.copy(operator)
        model.buffers, alone.tensors = [schema.BufferT()], [copy.copy(subgraph.tensors[index]) for index in places]
        for index, tensor in zip(places, alone.tensors):
            buffer = schema.BufferT()
            if index in fed:
                tensor.shape = list(fed[index].shape)
            elif self._bytes(tensor).size:
                buffer.data = self._bytes(tensor)
            if tensor.type == schema.TensorType.FLOAT16 and buffer.data is None:
                tensor.type = schema.TensorType.FLOAT32
            tensor.buffer, tensor.shapeSignature = len(model.buffers), None
            model.buffers.append(buffer)
        step.opcodeIndex = 0
        for field in ("inputs", "outputs", "intermediates"):
            setattr(step, field, [places.get(index, -1) for index in _listed(getattr(operator, field))])
        alone.operators, alone.inputs, alone.outputs = [step], [places[index] for index in fed], step.outputs
        model.version, model.subgraphs = self.model.version, [alone]
        model.operatorCodes = [self.model.operatorCodes[operator.opcodeIndex]]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def _listed(numbers: Any) -> list[int]:
    return [] if numbers is None else [int(number) for number in numbers]


def _text(name: bytes | None) -> str:
    return (name or b"").decode(errors="backslashreplace")
