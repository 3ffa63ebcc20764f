"""What `check` says: the verdict, what it rests on, and the way out."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from crosspin.answers.check import Judgement
from crosspin.answers.pins import pins_of, pip_command
from crosspin.answers.question import COMPANIONS, Question
from crosspin.answers.suggest import fits
from crosspin.answers.versions import listing
from crosspin.matrix.catalogue import CELL_SIDE
from crosspin.matrix.model import PYTHON
from crosspin.pasted.environment import Environment
from crosspin.results.model import CellResult
from crosspin.results.verdict import deciding_result


@dataclass(frozen=True)
class Suggestion:
    pins: dict[str, str]
    workarounds: list[str]
    changes: list[str]
    cell: str
    python: str
    platform: str
    absent: list[str]  # installed here, and not in the measured cell


def suggest(question: Question, environment: Environment, keep: Collection[str]) -> list[Suggestion]:
    """The nearest working cell and, if that needs a workaround, the nearest that needs none."""
    matters = [*question.needed, *(each for each in question.relevant if each not in COMPANIONS), "peft", *keep]
    wanted = {package: version for package, version in environment.wanted.items() if package in matters}
    nearest = question.suggester.nearest(wanted, keep)
    plain = question.suggester.nearest(wanted, keep, unpatched=True) if nearest and nearest.rescued_by else None
    return [_suggestion(cell, question, environment, keep) for cell in (nearest, plain) if cell]


def _suggestion(cell: CellResult, question: Question, environment: Environment, keep: Collection[str]) -> Suggestion:
    extra_axes = [axis for axis in cell.axes if environment.names(axis)]
    pins, wanted = pins_of(cell, [*question.needed, *extra_axes, *keep]), environment.wanted
    return Suggestion(
        pins=pins,
        workarounds=list(cell.rescued_by[-1:]),  # the later of two workarounds is the more general one
        changes=[
            f"{each} {wanted[each]} -> {pins[each]}"
            for each in pins
            if not fits(pins[each], wanted.get(each, pins[each]))
        ],
        cell=cell.name,
        python=cell.python,
        platform=cell.platform,
        absent=[each for each in COMPANIONS if environment.names(each) and each not in cell.versions],
    )


def pins_to_try(environment: Environment, relevant: Collection[str]) -> list[str]:
    wanted = environment.wanted
    return [
        f"{package}{'==' if isinstance(wanted[package], str) else ''}{wanted[package]}"
        for package in dict.fromkeys([*relevant, PYTHON])
        if package in wanted
    ]


def run_command(pins: Sequence[str], probes: Sequence[str]) -> str:
    words = [
        word for option, values in (("--pin", pins), ("--probe", probes)) for each in values for word in (option, each)
    ]
    return shlex.join(["crosspin", "run", *words])


def verdict_lines(judgement: Judgement, question: Question | None, versions: dict[str, str]) -> Iterator[str]:
    yield f"{listing(versions.items()) or 'This environment'}: {_headline(judgement)}"
    if judgement.reason:
        yield f"  {judgement.reason}"
    cell = judgement.cell
    culprit = deciding_result(cell.results) if cell and cell.status == judgement.status else None
    yield from (f"  {finding.advice}" for finding in (culprit.findings[:1] if culprit else ()) if finding.advice)
    if cell and question and cell.matrix:
        probes = f", by {', '.join(question.probes)}" if cell.results else ""
        yield f"  Basis: {cell.name} in {question.source}, run on {cell.date[:10]}{probes}."
    if judgement.untested:
        yield f"  Not tested: {'; '.join(judgement.untested)}."
    if judgement.assumed:
        yield f"  Not in the text, and taken to be as in that cell: {', '.join(judgement.assumed)}."


def _headline(judgement: Judgement) -> str:
    if judgement.basis == "none":
        return "no basis for a verdict"
    if judgement.basis == "measured":
        return "works (measured)" if judgement.status == "pass" else f"{judgement.status} (measured)"
    return f"likely {'works' if judgement.status == 'pass' else judgement.status}, not measured"


def suggestion_lines(suggestions: Sequence[Suggestion]) -> Iterator[str]:
    for number, each in enumerate(suggestions):
        title = "Without a workaround" if number else "Nearest measured environment that passes"
        rescue = f", with the workaround {each.workarounds[0]}" if each.workarounds else ""
        yield f"\n{title}{rescue} ({each.cell}, Python {each.python}, {each.platform}):"
        yield f"  Changes: {', '.join(each.changes) or 'none of your versions'}."
        yield f"  {pip_command(each.pins)}"
        if each.absent:
            yield f"  It was measured without {', '.join(each.absent)}."
        for name in each.workarounds:
            yield from workaround_lines(name)


def workaround_lines(name: str) -> Iterator[str]:
    """A built-in workaround's file is both what the probes ran and what a user pastes."""
    for path in (CELL_SIDE / "workarounds").glob("*.py"):
        if path.stem == name.replace("-", "_"):
            yield f"\n  The code of {name}:\n"
            yield from (f"    {line}".rstrip() for line in path.read_text(encoding="utf-8").splitlines())
