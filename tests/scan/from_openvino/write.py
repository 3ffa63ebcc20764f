"""Writes the model in this folder. Run it with openvino 2026.5.1."""

from pathlib import Path

import numpy as np
import openvino
from openvino import opset13 as ops


def branch(value, name):
    constant = ops.constant(np.full((1, 3), value, np.float32), name=name)
    result = ops.result(constant)
    return openvino.Model([result], []), result


x = ops.parameter([1, 3], np.float32, name="x")
weight = ops.constant(np.array([[1, 2, np.inf]], np.float16), name="weight")
product = ops.multiply(x, ops.convert(weight, np.float32), name="product")
(then, first), (otherwise, second) = branch(1, "one"), branch(np.nan, "nested")
choice = ops.if_op(ops.constant(True))
choice.set_then_body(then)
choice.set_else_body(otherwise)
model = openvino.Model([ops.add(product, choice.set_output(first, second))], [x])
openvino.save_model(model, Path(__file__).with_name("model.xml"), compress_to_fp16=False)
