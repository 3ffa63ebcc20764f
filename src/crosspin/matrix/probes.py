"""Turns a matrix's probe entries, or ids from the command line, into what a cell runs."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.files import digest
from crosspin.matrix.catalogue import builtin_probe, normalize_id, source_hash
from crosspin.matrix.model import Adjustment, ProbeEntry


class ProbeSpec(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    test: str  # a built-in's is relative to the cell side, a project's own is absolute
    source: str
    builtin: bool = True
    needs: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()
    adjust: tuple[Adjustment, ...] = ()
    advisory: bool = False
    decides: bool = True
    timeout: float = 600
    model: str = ""
    options: dict[str, str | tuple[str, ...]] = {}


def with_workarounds(entry: ProbeEntry, root: Path) -> list[ProbeSpec]:
    """The entry's probe, then the same once per workaround."""
    spec = ProbeSpec(
        id=entry.id,
        test="",
        source="",
        needs=entry.needs,
        advisory=entry.advisory,
        decides=not entry.advisory,
        timeout=entry.timeout,
        model=str(root / entry.model) if entry.model and (root / entry.model).exists() else entry.model,
    )
    workarounds = entry.workarounds
    if entry.test:
        file, separator, test = entry.test.partition("::")
        path = (root / file).resolve()
        spec = replace(
            spec, test=f"{path}{separator}{test}", source=digest([test, _own_source(path, root)]), builtin=False
        )
    elif entry.command:
        options = {"command": entry.command, "outputs": entry.outputs}
        scripts = [root / word.removeprefix("{root}/") for word in entry.command if word.startswith("{root}/")]
        source = digest([source_hash("command.py"), options, [_own_source(path, root) for path in scripts]])
        spec = replace(spec, test="command.py::test_command", source=source, options={**options, "root": str(root)})
    else:
        builtin = builtin_probe(entry.id)
        workarounds = builtin.workarounds
        source = source_hash(builtin.module)
        spec = replace(
            spec,
            test=f"{builtin.module}::{builtin.test}",
            source=digest([source, entry.model]) if entry.model else source,
            needs=(*builtin.needs, *entry.needs),
            toolchain=builtin.toolchain,
            adjust=builtin.adjust,
        )
    return [spec, *(replace(spec, id=f"{entry.id}+{name}", decides=False) for name in workarounds)]


def choose(ids: Sequence[str], entries: Iterable[ProbeEntry], root: Path) -> list[ProbeSpec]:
    """Exactly the ids given, all deciding. A matrix's entry goes before a built-in of the same id."""
    known = {entry.id: entry for entry in entries}
    chosen = []
    for id in dict.fromkeys(map(normalize_id, ids)):
        base = id.partition("+")[0]
        variants = {spec.id: spec for spec in with_workarounds(known.get(base, ProbeEntry(base)), root)}
        if id not in variants:
            raise BadInput(f"there is no probe {id!r}; choose from {', '.join(variants)}")
        chosen.append(replace(variants[id], advisory=False, decides=True))
    return chosen


def _own_source(path: Path, root: Path) -> list[str]:
    """A test depends on its file and on each conftest.py above it."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    files += [folder / "conftest.py" for folder in path.parents if folder.is_relative_to(root.resolve())]
    return [_file_hash(file, file.stat().st_mtime_ns) for file in files if file.is_file()]


@functools.cache
def _file_hash(path: Path, _modified: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
