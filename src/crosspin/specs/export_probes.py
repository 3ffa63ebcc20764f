"""What a cell runs for an `EXPORTER:ARCHITECTURE`."""

from typing import Any

from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.probes.export import exporter_of, library_of, quantizer_of, recipe_of
from crosspin.probes.export.workarounds import GENERAL
from crosspin.probes.ids import Export
from crosspin.specs.model import ProbeSpec
from crosspin.specs.revisions import REVISIONS, revision_hash


def for_export(spec: ProbeSpec, export: Export) -> ProbeSpec:
    """Give a probe its exporter, its model's builder and its recipe."""
    library = library_of(export.architecture)
    builder = f"architectures.from_{library}"
    exporter = f"exporters.{export.exporter.replace('-', '_')}"
    options: dict[str, Any] = {
        "architecture": export.architecture,
        "recipe": recipe_of(export.architecture),
        "builder": f"crosspin.cell.{builder}",
        "exporter": f"crosspin.cell.{exporter}",
        "workarounds": [],
    }
    declared = exporter_of(export)
    options |= {"glibc": declared.glibc} if declared.glibc else {}
    parts = [f"exporter:{export.exporter}", f"builder:{library}"]
    parts += [part] if (part := f"architecture:{export.architecture}") in REVISIONS else []
    if quantizer := quantizer_of(export):
        options |= {"format": declared.format, "quantizer": export.quantizer, "bits": quantizer.bits}
        options["settings"] = quantizer.settings
        options["converter"] = export.exporter.replace("-", "_") if declared.converts else ""
        parts.append(f"quantizer:{export.route}")
    revisions = revision_hash(*parts)
    return replace(spec, options=options).depending_on([options, revisions])


def with_general(spec: ProbeSpec, workaround: str) -> ProbeSpec:
    id = spec.id.with_workaround(workaround)
    if not set(id.workarounds) <= set(GENERAL) or len(set(id.workarounds)) < len(id.workarounds):
        raise BadInput(f"there is no probe {str(id)!r}; its workarounds are {' and '.join(GENERAL)}, each at most once")
    modules = [f"workarounds.{name.replace('-', '_')}" for name in id.workarounds]
    options = spec.options | {"workarounds": [f"crosspin.cell.{each}" for each in modules]}
    revisions = revision_hash(*(f"workaround:{name}" for name in id.workarounds))
    return replace(spec, id=id, options=options, decides=False, on_demand=True).depending_on(revisions)
