"""Core ML models, written by coremltools."""

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types
from coremltools.models import datatypes
from coremltools.models.neural_network import NeuralNetworkBuilder
from scan.planting import holding


def write_program(path, body, shape=(4, 4), target=ct.target.iOS18):
    program = mb.program(input_specs=[mb.TensorSpec(shape, types.fp16)], opset_version=target)(body)
    options = {"compute_precision": ct.precision.FLOAT32, "pass_pipeline": ct.PassPipeline.EMPTY}
    ct.convert(program, minimum_deployment_target=target, skip_model_load=True, **options).save(str(path))
    return path


def write_weight(path, value):
    weight = holding(value, (4, 4), np.float16)
    return write_program(path, lambda x: mb.add(x=x, y=mb.const(val=weight, name="w"), name="sum"))


def network(**options):
    return NeuralNetworkBuilder([("x", datatypes.Array(4))], [("y", datatypes.Array(4))], **options)


def dense(builder, name, weights, bias=None, source="x", **options):
    return builder.add_inner_product(name, weights, bias, 4, 4, bias is not None, source, name, **options)


def write_spec(path, spec):
    path.write_bytes(spec.SerializeToString())
    return path
