"""Turns a matrix's probe entries, or ids from the command line, into what a cell runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.matrix.model import ProbeEntry
from crosspin.probes.catalogue import builtin_probe
from crosspin.probes.ids import ProbeId
from crosspin.specs.export_probes import for_export, with_general
from crosspin.specs.model import ProbeSpec
from crosspin.specs.pytest_config import find_pytest_config
from crosspin.specs.revisions import JUDGE, OWN_PROBES, revision_hash
from crosspin.specs.sources import content_hashes, test_hashes
from crosspin.utils.files import digest


def with_workarounds(entry: ProbeEntry, root: Path) -> list[ProbeSpec]:
    """Make the entry's probe, then the same once per workaround."""
    judge = revision_hash(JUDGE, OWN_PROBES) if entry.test or entry.command else revision_hash(JUDGE)
    spec = ProbeSpec(
        id=ProbeId(entry.id),
        test="",
        source=digest([judge, float(entry.timeout)]),
        needs=entry.needs,
        advisory=entry.advisory,
        decides=not entry.advisory,
        timeout=entry.timeout,
    )
    workarounds = entry.workarounds
    if entry.test:
        spec = _own_test(spec, entry, root)
    elif entry.command:
        spec = _command(spec, entry, root)
    else:
        spec, workarounds = _builtin(spec), builtin_probe(entry.id).workarounds
    if entry.allow:
        spec = replace(spec, allow=entry.allow).depending_on(entry.allow)
    if entry.model:
        spec = with_model(spec, entry.model, root)
    if spec.id.export:
        return [spec, *(with_general(spec, name) for name in workarounds)]
    return [spec, *(replace(spec, id=spec.id.with_workaround(name), decides=False) for name in workarounds)]


def choose(ids: Sequence[ProbeId], entries: Iterable[ProbeEntry], root: Path) -> list[ProbeSpec]:
    """Exactly the ids given, all deciding. A matrix's entry goes before a built-in of the same id."""
    known = {entry.id: entry for entry in entries}
    chosen = []
    for id in dict.fromkeys(ids):
        variants = {spec.id: spec for spec in with_workarounds(known.get(id.base, ProbeEntry(id.base)), root)}
        if id.export and id.workaround:  # general workarounds come in any order
            variants[id] = with_general(variants[ProbeId(id.base)], id.workaround)
        if id not in variants:
            raise BadInput(f"there is no probe {str(id)!r}; choose from {', '.join(map(str, variants))}")
        chosen.append(replace(variants[id], advisory=False, decides=True, on_demand=False))
    return chosen


def with_model(spec: ProbeSpec, model: str, root: Path) -> ProbeSpec:
    """A model on disk gets its absolute path, and counts by its content. Any other name is the hub's."""
    if (root / model).exists():
        return replace(spec, model=str(root / model)).depending_on(content_hashes(root / model))
    return replace(spec, model=model).depending_on(model)


def _own_test(spec: ProbeSpec, entry: ProbeEntry, root: Path) -> ProbeSpec:
    file, separator, test = entry.test.partition("::")
    config = find_pytest_config(root / file, root)
    spec = replace(spec, test=f"{root / file}{separator}{test}", builtin=False, pytest_config=config)
    return spec.depending_on([entry.test, test_hashes(root / file, root), config])


def _command(spec: ProbeSpec, entry: ProbeEntry, root: Path) -> ProbeSpec:
    options = {"command": entry.command, "outputs": entry.outputs, "cwd": entry.cwd}
    spec = replace(spec, builtin=False, options={**options, "root": str(root)}, isolated=entry.isolated)
    spec = spec.depending_on([revision_hash("probe:command"), options])
    return spec if entry.isolated else spec.depending_on("not isolated")


def _builtin(spec: ProbeSpec) -> ProbeSpec:
    builtin = builtin_probe(spec.id.base)
    spec = replace(
        spec,
        test=f"{builtin.module}::{builtin.test}",
        needs=(*builtin.needs, *spec.needs),
        toolchain=builtin.toolchain,
        adjust=builtin.adjust,
    )
    if export := spec.id.export:
        return for_export(spec, export)
    workarounds = (f"workaround:{name}" for name in builtin.workarounds)
    return spec.depending_on(revision_hash(f"probe:{spec.id.base}", *workarounds))
