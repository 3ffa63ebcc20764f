"""One weight through one quantizer. A stored script holds the source of these same functions."""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any, Tuple

import coremltools as ct
import coremltools.optimize.coreml as optimize
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types

# Each row's values are repeated to fill its width, so one value makes a constant row.
Rows = Tuple[Tuple[float, ...], ...]

_SCRIPT = """\
import coremltools as ct
import coremltools.optimize.coreml as optimize
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types
from typing import Any


{functions}

config = optimize.OptimizationConfig(optimize.{config}({options}, weight_threshold=0))
numbers = stored_numbers(optimize.{function}(linear_layer({rows}, {width}), config))
broken = {{name: array for name, array in numbers.items() if not np.isfinite(array).all()}}
assert not broken, broken
"""


@dataclasses.dataclass(frozen=True)
class Quantizer:
    """`function` and `config` are names in `coremltools.optimize.coreml`."""

    name: str
    function: str
    config: str
    options: dict[str, Any]
    width: int = 12  # coremltools compresses no weight of fewer than 10 values

    def compress(self, model: Any) -> Any:
        config = getattr(optimize, self.config)(**self.options, weight_threshold=0)
        return getattr(optimize, self.function)(model, optimize.OptimizationConfig(config))

    def script(self, rows: Rows) -> str:
        """A program that needs only coremltools, and fails if these rows come out non-finite."""
        return _SCRIPT.format(
            functions=f"{inspect.getsource(linear_layer)}\n\n{inspect.getsource(stored_numbers)}",
            function=self.function,
            config=self.config,
            options=", ".join(f"{name}={value!r}" for name, value in self.options.items()),
            rows=[list(row) for row in rows],
            width=self.width,
        )


def linear_layer(rows: Any, width: int) -> Any:
    weight = np.array([np.resize(row, width) for row in rows], np.float16)
    build = mb.program([mb.TensorSpec((1, width), types.fp16)], opset_version=ct.target.iOS16)
    program = build(lambda x: mb.linear(x=x, weight=weight, bias=np.zeros(len(rows), np.float16)))
    options = {"pass_pipeline": ct.PassPipeline.EMPTY, "skip_model_load": True}
    return ct.convert(program, minimum_deployment_target=ct.target.iOS16, **options)


def stored_numbers(model: Any) -> Any:
    numbers = {}
    for op in model._mil_program.functions["main"].operations:
        if op.op_type.startswith("constexpr_"):
            numbers.update({name: np.asarray(part.val) for name, part in op.inputs.items()})
            numbers["weight"] = op.materialized_val_inference()
    return numbers


_LINEAR = ("linear_quantize_weights", "OpLinearQuantizerConfig")
_PALETTE = ("palettize_weights", "OpPalettizerConfig")
QUANTIZERS = (
    Quantizer("linear-symmetric", *_LINEAR, {"mode": "linear_symmetric"}),
    Quantizer("linear-asymmetric", *_LINEAR, {"mode": "linear"}),
    Quantizer("palette-kmeans", *_PALETTE, {"mode": "kmeans", "nbits": 2}),
    # From 10,000 values on, coremltools clusters with kmeans1d in place of scikit-learn.
    Quantizer("palette-kmeans-large", *_PALETTE, {"mode": "kmeans", "nbits": 2}, width=10_000),
    Quantizer("palette-uniform", *_PALETTE, {"mode": "uniform", "nbits": 2}),
    Quantizer("prune-magnitude", "prune_weights", "OpMagnitudePrunerConfig", {"target_sparsity": 0.5}),
    Quantizer("prune-threshold", "prune_weights", "OpThresholdPrunerConfig", {"minimum_sparsity_percentile": 0.0}),
)
