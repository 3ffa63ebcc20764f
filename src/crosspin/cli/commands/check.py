import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.answers.pairs.table import IMPORT
from crosspin.answers.pasted.installed import list_installed
from crosspin.answers.pasted.text import read_pasted
from crosspin.answers.suggestion import Suggestion
from crosspin.answers.versions import listing
from crosspin.answers.wording import USE, job_sentence
from crosspin.cli import options
from crosspin.cli.terminal import fix_lines, print_fields, print_json, say, workaround_lines
from crosspin.errors import BadInput, ExitStatus
from crosspin.results.verdict import deciding_result
from crosspin.utils.text import count
from crosspin.workflows.check import CheckReport, JobVerdict, check
from crosspin.workflows.check_model import ModelReport, check_model

_FIX = "crosspin fix -- python YOUR_SCRIPT.py"
_VERDICT_KEYS = ("versions", "status", "basis", "reason", "cell", "probes", "untested", "assumed")
_KEYS = (*_VERDICT_KEYS, "suggestion", "alternatives", "command", "stale", "jobs", "unmeasured", "bounds", "resolved")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="pip freeze, conda list, a requirements file, ...; - is standard input")
    add("--python", metavar="PATH", help="read this interpreter's or virtual environment's packages instead")
    add("--probe", action="append", default=[], metavar="ID", help="judge by these probes alone (repeatable)")
    add("--model", metavar="HUB_ID", help="judge each exporter for this model's architecture; a folder will do too")
    add("--keep", action="append", default=[], metavar="PACKAGE", help="suggest no change to this (repeatable)")
    add("--run", action="store_true", help="install these versions here and run the probes")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    if args.model and not args.file and not args.python:
        from crosspin.engine.environments.installed import find_python  # slow to import, and rarely needed

        args.python = find_python(Path.cwd(), None)
    if bool(args.file) == bool(args.python):
        raise BadInput("say which versions to judge: give a FILE, - for standard input, or --python PATH")
    text = read_pasted(args.file) if args.file else list_installed(args.python)
    if args.model:
        return _check_model(args, text)
    report = check(Path.cwd(), text, probes=args.probe, keep=args.keep, run=args.run)
    if args.json:
        print_fields(report, *_KEYS)
    else:
        say("\n".join(_lines(report)))
    return report.exit_status


def _check_model(args: argparse.Namespace, text: str) -> ExitStatus:
    report = check_model(Path.cwd(), args.model, text, only=args.probe, keep=args.keep, run=args.run)
    if args.json:
        each = [{"exporter": name, **_fields(verdict)} for name, verdict in report.exporters.items()]
        print_json(model=report.model, architecture=report.architecture, **_fields(report.best), exporters=each)
    else:
        say("\n".join(_model_lines(report)))
    return report.best.exit_status


def _fields(report: CheckReport) -> dict[str, object]:
    return {key: getattr(report, key) for key in _KEYS}


def _model_lines(report: ModelReport) -> Iterator[str]:
    yield f"{report.model} is a {report.architecture}. Each verdict is that of a tiny model of its kind."
    passing = {name: verdict.basis for name, verdict in report.exporters.items() if verdict.status == "pass"}
    for basis, verb in (("measured", "exports"), ("inferred", "likely exports")):
        if names := [name for name in passing if passing[name] == basis]:
            yield f"On your versions it {verb} with {', '.join(names)}."
    workarounds: dict[str, None] = {}
    for name, verdict in report.exporters.items():
        yield f"\n{name}: {_headline(verdict)}"
        if verdict.reason:
            yield f"  {verdict.reason}"
        yield from _limit_lines(verdict)
        if verdict.basis == "none":
            yield f"  To find out: {verdict.command}"
        for way in filter(None, [verdict.suggestion, *verdict.alternatives]):
            rescue = f" with {' and '.join(way.workarounds)}" if way.workarounds else ""
            yield f"  Passes{rescue} on: {way.command}"
            workarounds |= dict.fromkeys(way.workarounds)
    for name in workarounds:
        yield from workaround_lines(name)


def _limit_lines(report: CheckReport) -> Iterator[str]:
    for probe in report.result.results if report.result else ():
        yield from (f"  {note}" for note in probe.notes if probe.decides and probe.id.export)
    if report.untested:
        yield f"  Not tested: {'; '.join(report.untested)}."
    if report.assumed:
        yield f"  Not in the text, and taken to be as in that cell: {', '.join(report.assumed)}."
    if report.resolved and report.result:
        words = "it resolves, with wheels." if report.resolved.status == "resolves" else report.resolved.reason
        label = "" if report.resolved.status == "unknown" else " (resolved, not run)"
        yield f"  The runs were on {report.result.platform}. For {report.resolved.platform}{label}: {words}"


def _lines(report: CheckReport) -> Iterator[str]:
    """Give the verdict, then the fix, then how they are known."""
    fails = report.exit_status == ExitStatus.FAILED
    ways = list(filter(None, [report.suggestion, *report.alternatives])) if fails else []
    stopping = [job for job in report.jobs if job.job == IMPORT and job.status not in ("pass", "unknown")]
    sentences = (
        job_sentence(USE if job.job == IMPORT and job.fails_in_use else job.job, job.status, job.basis, job.is_assumed)
        for job in stopping or report.jobs
    )
    yield " ".join(sentences) or report.reason
    if fails:
        yield ""
    for way in ways:
        yield from fix_lines(way.changes, way.command, way.workarounds, is_alternative=way is not ways[0])
    if fails and not ways:
        kept = f" and keeps {', '.join(report.kept)}" if report.kept else ""
        yield f"No measured environment passes{kept}. To search further:\n  {_FIX}"
    if report.jobs:
        yield ""
        yield from _verdict_lines(report)
    if report.basis != "measured" and report.command:
        yield f"  To find out, add --run, or: {report.command}"
    yield from map(_basis_line, ways[:1])
    if report.suggestion and report.basis == "none":
        yield f"  The nearest versions that were measured to work: {report.suggestion.command}"
    for name in dict.fromkeys(name for way in ways for name in way.workarounds):
        yield from workaround_lines(name)


def _basis_line(way: Suggestion) -> str:
    if way.basis != "measured":
        return f"  The fix is inferred from runs such as {way.cell}. These very versions were not run together."
    absent = f", without {', '.join(way.absent)}" if way.absent else ""
    return f"  The fix passed as {way.cell}, on Python {way.python} and {way.platform}{absent}."


def _verdict_lines(report: CheckReport) -> Iterator[str]:
    shown = [(package, report.versions[package]) for package in report.relevant if package in report.versions]
    yield f"{listing(shown) or 'This environment'}: {_headline(report)}"
    for job in report.jobs:
        yield from _job_lines(job)
    cell = report.result
    culprit = deciding_result(cell.results) if cell and cell.status == report.status else None
    yield from (f"  {finding.advice}" for finding in (culprit.findings[:1] if culprit else ()) if finding.advice)
    if cell and report.source and cell.matrix:
        probes = f", by {', '.join(report.probes)}" if cell.ran else ""
        yield f"  Basis: {cell.name} in {report.source}, run on {cell.date[:10]}{probes}."
    if report.stale:
        yield f"  Left out: {count(len(report.stale), 'stale result')} of this project. `crosspin run` updates them."
    if report.unmeasured and report.exit_status == ExitStatus.FAILED:
        yield f"  Not measured: {', '.join(report.unmeasured)}."
    if report.bounds:
        yield f"  The newest releases of what the text leaves out would fail. Add: {' '.join(report.bounds)}"
    yield from _limit_lines(report)


def _job_lines(job: JobVerdict) -> Iterator[str]:
    yield f"  {job.job}: {_verdict_words(job.status, job.basis)}"
    deciding = (part for part in job.checks if part.basis != "none" or job.basis == "none")
    for reason in dict.fromkeys(part.reason for part in deciding if part.reason):
        yield f"    {reason}"


def _headline(report: CheckReport) -> str:
    if report.result and report.basis == "inferred" and report.exit_status == ExitStatus.OK:
        return f"works on {report.result.platform} (measured), and has wheels here (resolved, not run)"
    return _verdict_words(report.status, report.basis)


def _verdict_words(status: str, basis: str) -> str:
    if basis == "none":
        return "no basis for a verdict"
    verdict = "works" if status == "pass" else status
    return f"{verdict} (measured)" if basis == "measured" else f"likely {verdict}, not measured"
