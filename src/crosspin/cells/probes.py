"""Turns a matrix's probe entries, or ids from the command line, into what a cell runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.cells.model import ProbeSpec
from crosspin.cells.sources import module_hash, own_hashes
from crosspin.errors import BadInput
from crosspin.matrix.model import ProbeEntry
from crosspin.probes.catalogue import builtin_probe
from crosspin.probes.ids import ProbeId
from crosspin.utils.files import digest


def with_workarounds(entry: ProbeEntry, root: Path) -> list[ProbeSpec]:
    """The entry's probe, then the same once per workaround."""
    spec = ProbeSpec(
        id=ProbeId(entry.id),
        test="",
        source="",
        needs=entry.needs,
        advisory=entry.advisory,
        decides=not entry.advisory,
        timeout=entry.timeout,
        model=locate_model(entry.model, root),
    )
    workarounds = entry.workarounds
    if entry.test:
        file, separator, test = entry.test.partition("::")
        path = (root / file).resolve()
        spec = replace(
            spec, test=f"{path}{separator}{test}", source=digest([test, own_hashes(path, root)]), builtin=False
        )
    elif entry.command:
        options = {"command": entry.command, "outputs": entry.outputs}
        scripts = [root / word.removeprefix("{root}/") for word in entry.command if word.startswith("{root}/")]
        source = digest([module_hash("command.py"), options, [own_hashes(path, root) for path in scripts]])
        spec = replace(spec, test="command.py::test_command", source=source, options={**options, "root": str(root)})
    else:
        builtin = builtin_probe(entry.id)
        workarounds = builtin.workarounds
        source = module_hash(builtin.module)
        spec = replace(
            spec,
            test=f"{builtin.module}::{builtin.test}",
            source=digest([source, entry.model]) if entry.model else source,
            needs=(*builtin.needs, *entry.needs),
            toolchain=builtin.toolchain,
            adjust=builtin.adjust,
        )
    return [spec, *(replace(spec, id=spec.id.with_workaround(name), decides=False) for name in workarounds)]


def choose(ids: Sequence[ProbeId], entries: Iterable[ProbeEntry], root: Path) -> list[ProbeSpec]:
    """Exactly the ids given, all deciding. A matrix's entry goes before a built-in of the same id."""
    known = {entry.id: entry for entry in entries}
    chosen = []
    for id in dict.fromkeys(ids):
        variants = {spec.id: spec for spec in with_workarounds(known.get(id.base, ProbeEntry(id.base)), root)}
        if id not in variants:
            raise BadInput(f"there is no probe {str(id)!r}; choose from {', '.join(map(str, variants))}")
        chosen.append(replace(variants[id], advisory=False, decides=True))
    return chosen


def locate_model(model: str, root: Path) -> str:
    """A model on disk gets its absolute path. Any other name is the hub's."""
    return str(root / model) if model and (root / model).exists() else model
