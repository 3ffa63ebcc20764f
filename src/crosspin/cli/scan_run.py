"""What `crosspin scan --run` says of a model's run."""

from collections.abc import Iterator

from crosspin.scan.result import Run, RunFinding
from crosspin.utils.text import count

NAMES_SHOWN = 3
HOW_TO_KEEP = {
    "onnx": """Convert the float32 model with onnxruntime.transformers.onnx_model:
  model = OnnxModel(onnx.load(path))
  model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True, node_block_list=keep_fp32)
  model.topological_sort()
  model.remove_cascaded_cast_nodes()  # or values between these ops still pass through fp16""",
    "coreml": """Convert again, with compute_precision=ct.transform.FP16ComputePrecision(in_fp16):
  def in_fp16(op):
      name = ("var_" if op.name[0].isdigit() else "") + op.name.replace(".", "_")
      return name not in keep_fp32 and name + "_cast_fp16" not in keep_fp32""",
    "tflite": "TFLite has no precision for single ops: run these on the CPU, or allow the GPU no loss of precision.",
}


def run_verdict(run: Run) -> str:
    """Sum up a run. Empty if it is clean."""
    if not run.precision:
        return "not run"
    if run.first_in_float32:
        return "makes inf or NaN when it runs, even in float32"
    if not run.harmless:
        return "would be wrong in fp16" if run.precision == "converted" else "wrong in fp16"
    if run.findings:
        return f"{count(len(run.findings), 'result')} out of range in fp16, harmless on these inputs"
    return "run only in part" if run.not_run else ""


def run_lines(run: Run, format: str) -> Iterator[str]:
    yield from (f"not run: {why}" for why in run.not_run)
    if not run.precision:
        return
    shown = list(dict.fromkeys(filter(None, [run.first, run.first_in_float32])))
    for heading, finding in zip(("first", "then"), shown, strict=False):
        yield f"{heading}: {_described(finding, format)}"
        if finding.advice:
            yield f"  {finding.advice}"
    if others := len(run.findings) - len(shown):
        yield f"and {count(others, 'other result')}, which --json lists"
    if run.error is None:
        yield "An output is not finite, or cannot be computed."
    elif run.precision == "quantized":
        yield "It is quantized, so it was run as it is and not in fp16."
    else:
        yield f"In fp16 (emulated), the outputs differ from float32's by {run.error:.2%}."
    if run.error_with_keep_fp32 is not None:
        names = ", ".join(run.keep_fp32[:NAMES_SHOWN]) + (", ..." if len(run.keep_fp32) > NAMES_SHOWN else "")
        yield f"With {count(len(run.keep_fp32), 'op')} kept in float32, by {run.error_with_keep_fp32:.2%}: {names}"
        yield from (f"  {line}" for line in f"--json lists them as keep_fp32. {HOW_TO_KEEP[format]}".splitlines())
    elif not run.harmless and not run.first_in_float32:
        yield "No set of ops that was tried in float32 restores the outputs."


def _described(finding: RunFinding, format: str) -> str:
    # Core ML names a module only in its weights.
    module = f" {'at or before' if format == 'coreml' else 'in'} {finding.module}" if finding.module else ""
    values = f"{finding.posinf + finding.neginf + finding.nan:,}"
    if finding.cause == "overflow":
        return f"{finding.producer}{module} reaches {finding.largest:,.7g}; fp16 ends at 65,504"
    return f"{finding.producer}{module} gives {'NaN' if finding.nan else 'inf'} in {values} of its values"
