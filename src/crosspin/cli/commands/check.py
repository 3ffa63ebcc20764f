import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.answers.pasted.installed import list_installed
from crosspin.answers.pasted.text import read_pasted
from crosspin.answers.pins import pip_command
from crosspin.answers.suggestion import Suggestion
from crosspin.answers.versions import listing
from crosspin.cli import options
from crosspin.cli.terminal import print_fields, print_json, say, workaround_lines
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
        say("\n".join([*_verdict_lines(report), *_way_out_lines(report)]))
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
            yield f"  Passes{rescue} on: {pip_command(way.pins)}"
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


def _verdict_lines(report: CheckReport) -> Iterator[str]:
    shown = [(package, report.versions[package]) for package in report.relevant if package in report.versions]
    yield f"{listing(shown) or 'This environment'}: {_headline(report)}"
    if not report.jobs:
        yield f"  {report.reason}"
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
    if report.unmeasured and report.status != "pass":
        yield f"  Not measured: {', '.join(report.unmeasured)}."
    if report.bounds:
        yield f"  The newest releases of what the text leaves out would fail. Add: {' '.join(report.bounds)}"
    yield from _limit_lines(report)


def _job_lines(job: JobVerdict) -> Iterator[str]:
    yield f"  {job.job}: {_verdict_words(job.status, job.basis)}"
    for reason in dict.fromkeys(each.reason for each in job.checks if each.reason):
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


def _way_out_lines(report: CheckReport) -> Iterator[str]:
    if report.basis != "measured":
        yield f"  To find out{', add --run, or' if report.command else ''}: {report.command or _FIX}"
    if report.suggestion:
        is_measured = report.suggestion.basis == "measured"
        title = "Nearest measured environment that passes" if is_measured else "Nearest versions whose pairs pass"
        yield from _suggestion_lines(title, report.suggestion)
    elif report.source and report.exit_status == ExitStatus.FAILED:
        yield f"\nNo measured environment passes{' and keeps ' + ', '.join(report.kept) if report.kept else ''}."
        yield f"  To search further: {_FIX}"
    for alternative in report.alternatives:
        yield from _suggestion_lines("Without a workaround", alternative)


def _suggestion_lines(title: str, suggestion: Suggestion) -> Iterator[str]:
    rescue = f", with the workaround {' and '.join(suggestion.workarounds)}" if suggestion.workarounds else ""
    basis = suggestion.cell if suggestion.basis == "measured" else "inferred, not run together"
    yield f"\n{title}{rescue} ({basis}, Python {suggestion.python}, {suggestion.platform}):"
    yield f"  Changes: {', '.join(suggestion.changes) or 'none of your versions'}."
    yield f"  {pip_command(suggestion.pins)}"
    if suggestion.absent:
        yield f"  It was measured without {', '.join(suggestion.absent)}."
    for name in suggestion.workarounds:
        yield from workaround_lines(name)
