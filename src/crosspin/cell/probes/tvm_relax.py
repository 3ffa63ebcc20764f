"""Imports CLIP into TVM through Relax, compiles it for the CPU, runs it and compares it with PyTorch."""

from __future__ import annotations

from typing import Any

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["apache-tvm==0.27.0.post1", "torch==2.7.1", "transformers==4.46.3", "numpy==2.3.5"]
ADJUST = [{"when": "apache-tvm<0.26", "pins": ["apache-tvm-ffi==0.1.12"]}]
PROBES = {
    "tvm-fp32": {
        "test": "test_fp32",
        "summary": "Imports a float32 CLIP through Relax, compiles it, runs it and compares it with PyTorch.",
        "needs": ["apache-tvm", "torch", "transformers", "numpy"],
    },
    "tvm-fp16": {
        "test": "test_fp16",
        "summary": "The same in float16, checking that the compiled matrix products are float16.",
        "needs": ["apache-tvm", "torch", "transformers", "numpy"],
        "workarounds": ["mixed-precision"],
    },
}

MAX_RELATIVE_ERROR = {"float32": 1e-5, "float16": 1e-2}
OUTPUTS = ("last_hidden_state", "pooler_output")


def test_fp32(probe: Probe) -> None:
    _compile_and_compare(probe, "float32")


def test_fp16(probe: Probe) -> None:
    _compile_and_compare(probe, "float16")


def _compile_and_compare(probe: Probe, dtype: str) -> None:
    probe.stage("import")
    import torch
    import tvm
    from tvm.relax.frontend.torch import from_exported_program

    from crosspin.cell.compare import compare
    from crosspin.cell.models import clip
    from crosspin.cell.workarounds.mixed_precision import import_in_mixed_precision

    probe.stage("build")
    mixed = probe.workaround == "mixed-precision"
    model, ids = clip.text_encoder().requires_grad_(False), clip.token_ids()
    expected = model(ids)
    if dtype == "float16" and not mixed:
        model.half()

    probe.stage("trace")
    program = torch.export.export(model, (ids,))

    probe.stage("convert")
    module = import_in_mixed_precision(program) if mixed else from_exported_program(program)
    executable = tvm.compile(module, target="llvm")

    probe.stage("run")
    machine = tvm.relax.VirtualMachine(executable, tvm.cpu())
    product_dtypes = _watch_matrix_products(machine)
    outputs = machine["main"](tvm.runtime.tensor(ids.numpy()))
    for index, name in enumerate(OUTPUTS):
        compare(probe, name, expected[name], outputs[index].numpy(), max_relative_error=MAX_RELATIVE_ERROR[dtype])
    with probe.check(f"computes in {dtype}"):
        assert product_dtypes == {dtype}, f"The matrix products ran on {sorted(product_dtypes)}, not on {dtype} alone."


def _watch_matrix_products(machine: Any) -> set[str]:
    """A set that gathers the dtypes of the operands and results of the compiled matmul kernels as they run."""
    import tvm

    dtypes: set[str] = set()

    def watch(kernel: Any, name: str, before: bool, result: Any, *arguments: Any) -> None:
        if "matmul" in name:
            dtypes.update(str(argument.dtype) for argument in arguments if isinstance(argument, tvm.runtime.Tensor))

    machine.set_instrument(watch)
    return dtypes
