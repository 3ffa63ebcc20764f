"""Reads and checks a matrix file. An error names the file, the key and the cause."""

import difflib
import itertools
import math
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from crosspin.errors import BadInput
from crosspin.matrix import model, names
from crosspin.matrix.model import Allowance, Axis, Branch, Matrix, MatrixFile, ProbeEntry
from crosspin.probes.catalogue import Adjustment, builtin_probe
from crosspin.probes.export import exporter_of, quantizer_of, quantizers
from crosspin.probes.ids import Export, ProbeId, normalize_name
from crosspin.utils.cutoffs import parse_cutoff
from crosspin.utils.files import NewerFormat, is_inner_pattern, read_text
from crosspin.utils.requirements import normalize, package_of
from crosspin.utils.toml import parse_toml

MAX_BYTES = 10_000_000
_QUOTED = re.compile(r"""\\.|'[^']*'|"(\\.|[^"\\])*["]""")
_SHELL_SYNTAX = re.compile(r"&&?|\|\|?|<|[12&]?>.*|\S*;")
_In = TypeVar("_In")
_Out = TypeVar("_Out")


class _BadKey(Exception):
    def __init__(self, key: str, cause: object) -> None:
        super().__init__(f"{key}: {cause}" if key else str(cause))


def load_matrix(path: Path) -> Matrix:
    try:
        document = _tidy(parse_toml(read_text(path, MAX_BYTES)), "")
        if isinstance(found := document.get("format"), int) and found > model.FORMAT:
            raise NewerFormat(path, found, model.FORMAT)
        matrix = Matrix(path, _checked(_convert(document), path.parent.parent))
        for key in ("cells", "quick"):
            _each(key, getattr(matrix.file, key), lambda name: names.parse_name(name, matrix))
        for number, probe in enumerate(matrix.file.probes):
            _each(f"probes[{number}].cells", probe.cells, lambda name: names.parse_name(name, matrix))
    except (ValueError, _BadKey, RecursionError) as error:
        raise BadInput(f"{path}: {error}") from None
    refuse_oversized(matrix, [len(axis.versions) or 1 for axis in matrix.grid_axes])
    return matrix


def refuse_oversized(matrix: Matrix, axis_lengths: Iterable[int]) -> None:
    size = (math.prod(axis_lengths) if matrix.file.grid else 0) + len(matrix.file.cells)
    if size > model.MAX_CELLS:
        raise BadInput(f"{matrix.path}: axes: make {size:,} cells, and the limit is {model.MAX_CELLS:,}")


def _tidy(value: Any, key: str) -> Any:
    """Keys may be typed in any case and with `_` for `-`; a date may be quoted or not."""
    if isinstance(value, dict) and key == "set-env":
        return value
    if isinstance(value, dict):
        keys = [name.strip().lower().replace("_", "-") for name in value]
        _unique(key, keys)
        return {name: _tidy(item, name) for name, item in zip(keys, value.values(), strict=True)}
    if isinstance(value, list):
        return [_tidy(item, key) for item in value]
    if key in ("sweep", "cwd") and isinstance(value, str):
        return value.strip().lower()
    return value.isoformat() if isinstance(value, date) else value


def _convert(document: dict[str, Any]) -> MatrixFile:
    try:
        return msgspec.convert(document, MatrixFile)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        if unknown := re.search(r"unknown field `(.*)`", cause):
            tables = (MatrixFile, Axis, Adjustment, ProbeEntry, Allowance, Branch)
            known = {name for table in tables for name in table.__struct_encode_fields__}
            close = difflib.get_close_matches(unknown[1], known, n=1)
            cause = f"unknown key {unknown[1]!r}"
            if close == [unknown[1]]:
                cause += "; it belongs elsewhere (top-level keys go above the first [[table]])"
            elif close:
                cause += f"; did you mean {close[0]!r}?"
        elif re.search(r"`str.*got `(float|int)`", cause):
            cause += '; put versions in quotes, or TOML reads "3.10" as 3.1'
        raise _BadKey(key.rstrip("`"), cause.replace("Object missing required field", "missing key")) from None


def _at(key: str, check: Callable[[_In], _Out], value: _In) -> _Out:
    try:
        return check(value)
    except (ValueError, BadInput) as error:
        raise _BadKey(key, error) from None


def _each(key: str, values: Iterable[_In], check: Callable[[_In], _Out]) -> tuple[_Out, ...]:
    return tuple(_at(f"{key}[{number}]", check, value) for number, value in enumerate(values))


def _unique(key: str, values: Iterable[str]) -> None:
    if repeated := [value for value, times in Counter(values).items() if times > 1]:
        raise _BadKey(key, f"{repeated[0]!r} is given twice")


def _matching(pattern: str, expected: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text.strip().lower()):
            raise ValueError(f"{text!r} is not {expected}")
        return text.strip().lower()

    return check


def _package(name: str) -> str:
    return canonicalize_name(name.strip(), validate=True)


_python = _matching(r"3\.([89]|[1-9]\d)", 'a Python from "3.8" on, with no patch number')


def _checked(file: MatrixFile, root: Path) -> MatrixFile:
    if file.format < 1:
        raise _BadKey("format", f"must be {model.FORMAT}")
    if file.project and not (root / file.project).is_dir():
        raise _BadKey("project", f"there is no folder {file.project!r}")
    file = replace(
        file,
        cutoff=_at("cutoff", parse_cutoff, file.cutoff),
        python=_at("python", _python, file.python),
        factor=_at("factor", _matching(r"([a-z][a-z0-9]*)?", "one word of letters and digits"), file.factor),
        toolchain=_each("toolchain", file.toolchain, normalize),
        from_source=_each("from-source", file.from_source, normalize),
        extras=_each("extras", file.extras, _package),
        axes=tuple(_axis(f"axes[{number}]", axis) for number, axis in enumerate(file.axes)),
        adjust=tuple(
            Adjustment(_at(f"adjust[{n}].when", normalize, each.when), _each(f"adjust[{n}].pins", each.pins, normalize))
            for n, each in enumerate(file.adjust)
        ),
        probes=tuple(_probe(f"probes[{number}]", probe, root) for number, probe in enumerate(file.probes)),
        branches=tuple(_branch(f"branches[{number}]", branch) for number, branch in enumerate(file.branches)),
        exporters=tuple(map(normalize_name, file.exporters)),
        architectures=tuple(map(normalize_name, file.architectures)),
        quantizers=tuple(map(normalize_name, file.quantizers)),
    )
    file = replace(file, probes=(*file.probes, *_exports(file)))
    if not file.probes:
        raise _BadKey("probes", "there are none; add a [[probes]] table, or `exporters` and `architectures`")
    for name in (name for name, value in file.set_env.items() if not re.fullmatch(r"\w+", name) or "\0" in value):
        raise _BadKey("set-env", f"{name!r} cannot be set as a variable")
    _unique("branches", (branch.package for branch in file.branches))
    _unique("toolchain", map(package_of, file.toolchain))
    _unique("axes", (axis.package for axis in file.axes))
    _unique("axes", (axis.short for axis in file.axes))
    _unique("probes", (probe.id for probe in file.probes))
    packages = {axis.package for axis in file.axes if not axis.optional}
    if file.sweep == "ranges" and (len(packages) != 2 or model.PYTHON in packages):
        raise _BadKey("sweep", '"ranges" needs two axes: a library, then a package that it depends on')
    if file.stride and file.sweep != "ranges":
        raise _BadKey("stride", 'goes with sweep = "ranges"')
    if all(axis.optional for axis in file.axes):
        raise _BadKey("axes", "all are optional, so there is no cell")
    if all(probe.advisory or probe.cells for probe in file.probes):
        raise _BadKey("probes", "each is advisory or limited to some cells, so a cell could pass untested")
    return file


def _exports(file: MatrixFile) -> list[ProbeEntry]:
    """An entry of `probes` with the same id goes first, so that one pair can have its own timeout."""
    if bool(file.exporters) != bool(file.architectures):
        raise _BadKey("exporters", "and `architectures` go together")
    _unique("exporters", file.exporters)
    _unique("architectures", file.architectures)
    _each("exporters", file.exporters, lambda name: exporter_of(Export(name, "any")))
    _each("architectures", file.architectures, lambda name: exporter_of(Export(file.exporters[0], name)))
    _unique("quantizers", file.quantizers)
    routes = [(name, quantizer) for name in file.exporters for quantizer in file.quantizers or [""]]
    offered = [(name, quantizer) for name, quantizer in routes if quantizer in quantizers(name)]
    for name, quantizer in routes:  # each exporter and each quantizer must have a partner
        if all(name != other for other, _ in offered) or all(quantizer != other for _, other in offered):
            _at("quantizers", quantizer_of, Export(name, "any", quantizer))
    if file.quantizers and not routes:
        raise _BadKey("quantizers", "go with `exporters` and `architectures`")
    given = {probe.id for probe in file.probes}
    ids = (str(Export(name, model, quantizer)) for model in file.architectures for name, quantizer in offered or routes)
    return [ProbeEntry(id) for id in ids if id not in given]


def _axis(key: str, axis: Axis) -> Axis:
    package = _at(f"{key}.package", _package, axis.package)
    is_python = package == model.PYTHON
    if is_python and axis.range is not None:
        raise _BadKey(key, "Python has no index, so it needs `versions` and takes no `range`")
    if not axis.versions and (is_python or (axis.range is None and not axis.optional)):
        raise _BadKey(key, "needs `versions`" if is_python else "needs `range` or `versions`")
    if axis.search and not axis.optional:
        raise _BadKey(f"{key}.search", "only an optional axis can be searched")
    if axis.range is not None:
        _at(f"{key}.range", SpecifierSet, axis.range)
    versions = _each(f"{key}.versions", axis.versions, _python if is_python else lambda text: str(Version(text)))
    _unique(f"{key}.versions", versions)
    short = _at(f"{key}.short", _matching("[a-z]+", "made of letters only"), axis.short or names.default_short(package))
    return replace(axis, package=package, short=short, versions=versions)


def _branch(key: str, branch: Branch) -> Branch:
    url = urlsplit(branch.git.strip().removeprefix("git+"))
    if url.scheme not in ("https", "http", "ssh", "file") or url.password:
        raise _BadKey(f"{key}.git", "must be an https, ssh or file URL, with no password")
    return Branch(_at(f"{key}.package", _package, branch.package), url.geturl(), branch.branch.strip())


def _words(command: str) -> tuple[str, ...]:
    """Only quotes tell a second command from an argument, so this is checked before they are gone."""
    words = tuple(shlex.split(command))
    unquoted = _QUOTED.sub("_", command.strip())
    line_starts = re.findall(r"\n\s*(\S+)", unquoted)  # a line may also go on with more arguments
    if re.search(r"&&|\|\|", unquoted) or any(word == words[0] or shutil.which(word) for word in line_starts):
        raise ValueError("a command runs without a shell, so a second one needs `sh -ec '...'` around both")
    return words


def _refuse_shell_syntax(words: Sequence[str]) -> None:
    """The first program would take the rest for arguments, and might pass without it."""
    for before, word in itertools.pairwise(words):
        if _SHELL_SYNTAX.fullmatch(word) and before != "-c" and words[0] != "find":
            raise ValueError(f"a command runs without a shell, so {word!r} needs `sh -ec '...'` around it")


def _probe(key: str, probe: ProbeEntry, root: Path) -> ProbeEntry:
    word = _matching(r"[a-z0-9][a-z0-9-]*", "made of letters, digits and `-` (workarounds run without being listed)")
    id = normalize_name(probe.id)
    if probe.test or probe.command or not ProbeId(id).export:
        id = _at(f"{key}.id", word, id)
    command = _at(f"{key}.command", _words, probe.command) if isinstance(probe.command, str) else probe.command
    _at(f"{key}.command", _refuse_shell_syntax, command)
    if not (probe.isolated or command):
        raise _BadKey(f"{key}.isolated", "goes with `command`")
    if probe.test and command:
        raise _BadKey(key, "give `test` or `command`, not both")
    if (probe.outputs or probe.cwd) and not command:
        raise _BadKey(f"{key}.{'outputs' if probe.outputs else 'cwd'}", "goes with `command`")
    if not all(each.reason.strip() and each.tensor.strip("*? ") for each in probe.allow):
        raise _BadKey(f"{key}.allow", "each needs the name of a tensor, and a reason")
    if probe.outputs and not is_inner_pattern(probe.outputs):
        raise _BadKey(f"{key}.outputs", "must stay inside the folder that the command runs in, as 'out/**/*.onnx' does")
    if probe.workarounds and not probe.test:
        raise _BadKey(f"{key}.workarounds", "goes with `test`")
    if probe.test and not (root / probe.test.partition("::")[0]).exists():
        raise _BadKey(f"{key}.test", f"there is no {probe.test.partition('::')[0]!r} in the project's folder")
    if not probe.test and not command:
        _at(f"{key}.id", builtin_probe, id)
    return replace(
        probe,
        id=id,
        command=command,
        needs=_each(f"{key}.needs", probe.needs, normalize),
        workarounds=_each(f"{key}.workarounds", map(normalize_name, probe.workarounds), word),
    )
