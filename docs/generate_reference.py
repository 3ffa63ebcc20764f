"""Writes docs/commands.md from the argument parsers and from the structs of a matrix file.

Run it after a change to either: python docs/generate_reference.py
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import shtab
from msgspec import inspect

from crosspin.cli.parser import COMMANDS, GROUPS, build_parser
from crosspin.matrix.model import Allowance, Axis, Branch, MatrixFile, ProbeEntry
from crosspin.probes.catalogue import Adjustment

PAGE = Path(__file__).with_name("commands.md")
MATRIX_TABLES = {
    "Top level": MatrixFile,
    "`[[axes]]`": Axis,
    "`[[probes]]`": ProbeEntry,
    "An entry of a probe's `allow`": Allowance,
    "`[[adjust]]`": Adjustment,
    "`[[branches]]`": Branch,
}
TYPE_NAMES = {
    inspect.StrType: "string",
    inspect.BoolType: "boolean",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.StructType: "table",
    inspect.DictType: "table",
}
INTRODUCTION = """\
# Commands and matrix keys

Every command and option, as `crosspin COMMAND --help` prints it, and then [every key of a matrix file](#matrix-file).
`crosspin --version` prints the version. `REQ` is a requirement as pip writes it, such as `flask==2.2.2`. A *cell* is
one combination of versions, and a *probe* is a test that runs in it; the [glossary](results.md#glossary) has
the rest."""


def render() -> str:
    blocks = [INTRODUCTION, *_commands(), *_matrix_file()]
    blocks.append("<!-- Written by `python docs/generate_reference.py`. Edits here are lost. -->")
    return "\n\n".join(blocks) + "\n"


def command_parsers() -> dict[str, argparse.ArgumentParser]:
    (commands,) = (action for action in build_parser(COMMANDS)._actions if action.dest == "command")
    return dict(commands.choices)


def _commands() -> Iterator[str]:
    parsers = command_parsers()
    for title, group in GROUPS.items():
        yield f"## {title}"
        for command in group:
            parser = parsers[command.name]
            shown = [each for each in parser._actions if each.dest != "help" and each.help != argparse.SUPPRESS]
            yield f"### `crosspin {command.name}`"
            yield f"{command.summary[0].upper()}{command.summary[1:]}."
            yield f"    usage: {_usage(parser, shown)}"
            yield _table(["Argument", "Meaning"], ([f"`{_spelling(each)}`", _meaning(each)] for each in shown))
            notes, _, example = parser.epilog.partition("example:\n")
            yield f"{notes.strip()} Example:".strip()
            yield f"    {example.strip()}"


def _usage(parser: argparse.ArgumentParser, actions: Sequence[argparse.Action]) -> str:
    """argparse's own usage line changes with Python's version and the terminal's width."""
    if parser.usage:
        return parser.usage % {"prog": parser.prog}
    options = ["[OPTION]..."] if any(action.option_strings for action in actions) else []
    return " ".join([parser.prog, *options, *(_value(action) for action in actions if not action.option_strings)])


def _spelling(action: argparse.Action) -> str:
    return f"{', '.join(action.option_strings)} {_value(action)}".strip()


def _value(action: argparse.Action) -> str:
    name = action.metavar or action.dest.upper()
    return {0: "", "?": f"[{name}]", "*": f"[{name}]...", "+": f"{name}..."}.get(action.nargs, name)


def _meaning(action: argparse.Action) -> str:
    if action.choices == shtab.SUPPORTED_SHELLS:  # the list changes with shtab's releases
        return "such as `bash`, `zsh` or `fish`"
    parts = [action.help] if action.help else []
    if action.choices:
        parts.append("one of " + ", ".join(f"`{choice}`" for choice in action.choices))
        if action.default:
            parts.append(f"default: `{action.default}`")
    return "; ".join(parts)


def _matrix_file() -> Iterator[str]:
    yield "## Matrix file"
    yield "The type and the default of each key. [Define test matrices](matrices.md#keys) says what each one does."
    for title, struct in MATRIX_TABLES.items():
        fields = inspect.type_info(struct).fields
        yield f"### {title}"
        yield _table(
            ["Key", "Type", "Default"], ([f"`{each.encode_name}`", _type(each.type), _default(each)] for each in fields)
        )


def _type(kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType():
            return " or ".join(_type(each) for each in kind.types if not isinstance(each, inspect.NoneType))
        case inspect.LiteralType():
            return " or ".join(f"`{json.dumps(value)}`" for value in kind.values)
        case inspect.VarTupleType():
            return f"array[{_type(kind.item_type)}]" + (", not empty" if kind.min_length else "")
        case inspect.IntType() | inspect.FloatType() if kind.gt is not None:
            return f"{TYPE_NAMES[type(kind)]} above {kind.gt:g}"
        case inspect.IntType() | inspect.FloatType() if kind.ge is not None:
            return f"{TYPE_NAMES[type(kind)]}, {kind.ge:g} or more"
    return TYPE_NAMES[type(kind)]


def _default(field: inspect.Field) -> str:
    if field.required:
        return "required"
    if field.default_factory is not msgspec.NODEFAULT:
        return "empty"
    return "none" if field.default is None else f"`{msgspec.json.encode(field.default).decode()}`"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
