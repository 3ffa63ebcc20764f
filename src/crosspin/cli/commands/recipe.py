import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_fields, progress_bar, say
from crosspin.errors import ExitStatus
from crosspin.probes.export.script import DEFAULT_QUANTIZER, FIXED_TOKENS
from crosspin.utils.text import listing
from crosspin.workflows.recipe import RecipeReport, RecipeRequest, recipe


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a transformers model on the hub, or its folder")
    add("--to", required=True, metavar="EXPORTER", help="coreml, onnx or openvino, or one exporter of these")
    add("--quantize", default=DEFAULT_QUANTIZER, metavar="QUANTIZER", help="such as int8 or int4 (default: fp16)")
    add("--out", type=Path, metavar="FILE", help="the script to write; it must not exist")
    options.add_timeout(parser)
    options.add_sandbox(parser)
    options.add_json(parser)
    parser.epilog = "Exit status: 0 written, 1 no script works, 2 bad input, 3 nothing was learnt."


def execute(args: argparse.Namespace) -> ExitStatus:
    request = RecipeRequest(
        model=args.model,
        to=args.to,
        quantize=args.quantize,
        out=args.out,
        timeout=args.timeout,
        sandbox=options.sandbox_of(args),
    )
    with progress_bar() as progress:
        report = recipe(Path.cwd(), request, progress)
    if args.json:
        print_fields(report, "model", "architecture", "path", "pins", "workarounds", "keep_fp32", "attempts", "result")
    else:
        say("\n".join(_lines(report)))
    return report.exit_status


def _lines(report: RecipeReport) -> Iterator[str]:
    if not (report.path and report.result):
        yield f"No script converts {report.model} to a model that matches PyTorch, so none was written."
        for run in report.attempts:
            length = "" if run.is_dynamic else ", fixed length"
            yield f"  {run.probe}, transformers {run.transformers}{length}: {run.status}"
            yield f"    {run.reason}"
        return
    path = shlex.quote(os.path.relpath(report.path))
    yield f"Wrote {path}. To convert the model:\n\n    uv run {path}\n"
    compared = (check for check in report.result.checks if "distance" in check.figures)
    worst = max(compared, key=lambda check: check.figures["distance"] or 0)
    distance = f"{worst.figures['distance']:.2%} ({worst.basis})"
    yield f"It was run here. The model scans clean, and differs from PyTorch by {distance}."
    if report.workarounds:
        yield f"It patches torch with {listing(report.workarounds)}."
    if report.keep_fp32:
        yield f"These ops stay in float32, as fp16 changed the outputs: {listing(report.keep_fp32)}."
    if not report.attempts[-1].is_dynamic:
        yield f"It takes exactly {FIXED_TOKENS} tokens, as no exporter gave the right outputs for other lengths."
