"""Import the model in float32 and let TVM lower it to float16, in place of importing `model.half()`."""

from __future__ import annotations

from typing import Any

import torch
from tvm import relax
from tvm.relax.frontend.torch import from_exported_program


def import_in_mixed_precision(program: torch.export.ExportedProgram) -> Any:
    """Turn `torch.export.export(float32_model, inputs)` into a Relax module for `tvm.compile`."""
    # With TVM's default, "float32", matrix products take float16 operands but are summed in float32.
    return relax.transform.ToMixedPrecision(out_dtype="float16")(from_exported_program(program))
