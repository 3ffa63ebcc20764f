"""The calls into coremltools. Each returns an `MLModel`."""

from __future__ import annotations

from typing import Any

import coremltools as ct
import coremltools.optimize.coreml as optimize
import numpy as np

from crosspin.cell.coreml.options import OPTIONS, Options
from crosspin.cell.coreml.tracing import Traced


def convert(traced: Traced, options: Options = OPTIONS) -> Any:
    return ct.convert(
        traced.module,
        inputs=[
            ct.TensorType(name, shape=array.shape, dtype=array.dtype.type) for name, array in traced.inputs.items()
        ],
        outputs=[ct.TensorType(name, dtype=np.float32) for name in traced.expected],
        convert_to="mlprogram",
        minimum_deployment_target=ct.target[options.target],
        compute_precision=ct.precision[options.precision],
    )


def palettize(model: Any, options: Options = OPTIONS) -> Any:
    config = optimize.OptimizationConfig(
        global_config=optimize.OpPalettizerConfig(mode=options.palette_mode, nbits=options.palette_bits),
        op_type_configs=dict.fromkeys(options.unpalettized_ops),
    )
    return optimize.palettize_weights(model, config)


def quantize_linearly(model: Any, options: Options = OPTIONS) -> Any:
    config = optimize.OptimizationConfig(global_config=optimize.OpLinearQuantizerConfig(mode=options.linear_mode))
    return optimize.linear_quantize_weights(model, config)


def compressed_weights(model: Any) -> int:
    blocks = model.get_spec().mlProgram.functions["main"].block_specializations.values()
    return sum(op.type.startswith("constexpr_") for block in blocks for op in block.operations)
