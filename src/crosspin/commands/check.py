import argparse

from crosspin.answers import advice
from crosspin.answers.check import Judgement, judge_environment, no_basis
from crosspin.answers.pins import needs_of_all
from crosspin.answers.question import COMPANIONS, known_packages, pose
from crosspin.answers.table import tables
from crosspin.commands import options
from crosspin.errors import BadInput
from crosspin.matrix.catalogue import MAIN_JOB, normalize_id
from crosspin.matrix.model import PYTHON
from crosspin.pasted.environment import Environment, read_environment, this_platform
from crosspin.pasted.live import list_installed
from crosspin.pasted.mentions import package_name
from crosspin.pasted.text import read_pasted
from crosspin.terminal import print_json, say


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="pip freeze, conda list, a requirements file, ...; - is standard input")
    add("--python", metavar="PATH", help="read this interpreter's or virtual environment's packages instead")
    add("--probe", action="append", default=[], metavar="ID", help="judge by these probes alone (repeatable)")
    add("--keep", action="append", default=[], metavar="PACKAGE", help="suggest no change to this (repeatable)")
    add("--run", action="store_true", help="install these versions here and run the probes")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    if bool(args.file) == bool(args.python):
        raise BadInput("give a FILE, - for standard input, or --python PATH")
    text = read_pasted(args.file) if args.file else list_installed(args.python)
    probes, keep = list(dict.fromkeys(map(normalize_id, args.probe))), [package_name(each) for each in args.keep]
    known = list(tables(this_platform()))
    packages = known_packages(known)
    environment = read_environment(text, {*packages, *keep})
    _refuse_unusable(environment, packages, keep)

    question = pose(known, environment, probes)
    relevant = question.relevant if question else [*needs_of_all(probes or MAIN_JOB), *COMPANIONS]
    to_run = question.probes if question and question.probes else probes
    pins = advice.pins_to_try(environment, relevant)
    if args.run:
        judgement = _measure(pins, to_run)
    elif question:
        judgement = judge_environment(question, environment, environment.platform or this_platform())
    else:
        judgement = no_basis("No table has these packages and probes.")
    suggestions = advice.suggest(question, environment, keep) if question and judgement.exit_status else []
    command = advice.run_command(pins, to_run)

    if args.json:
        print_json(
            versions=environment.versions,
            status=judgement.status,
            basis=judgement.basis,
            reason=judgement.reason,
            cell=judgement.cell and judgement.cell.name,
            probes=to_run,
            untested=judgement.untested,
            assumed=judgement.assumed,
            suggestion=next(iter(suggestions), None),
            alternatives=suggestions[1:],
            command=command,
        )
        return judgement.exit_status
    shown = {package: environment.versions[package] for package in relevant if package in environment.versions}
    lines = [*advice.verdict_lines(judgement, question, shown)]
    if judgement.basis != "measured":
        lines.append(f"  To find out, add --run, or: {command}")
    if question and judgement.exit_status and not suggestions:
        lines.append(f"\nNo measured environment passes{' and keeps ' + ', '.join(keep) if keep else ''}.")
    say("\n".join([*lines, *advice.suggestion_lines(suggestions)]))
    return judgement.exit_status


def _refuse_unusable(environment: Environment, packages: set[str], keep: list[str]) -> None:
    if not any(environment.names(package) for package in packages - {PYTHON}):
        raise BadInput("found no version of any package that crosspin has results for; paste `pip freeze`")
    for package in (each for each in keep if each not in environment.wanted):
        raise BadInput(f"--keep {package}: the text gives no version of it")


def _measure(pins: list[str], probes: list[str]) -> Judgement:
    # Importing these would double the time of an offline answer.
    from crosspin.locking.index import Index
    from crosspin.project import cell_from_pins
    from crosspin.running.runner import RunOptions, open_runner

    with open_runner(RunOptions(), Index()) as runner:
        result = runner.run(cell_from_pins(pins, probes))
    if result.status == "unknown":
        return no_basis(result.reason)
    return Judgement(result.status, "measured", result.reason, result)
