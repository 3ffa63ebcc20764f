"""What a cell runs for an `EXPORTER:ARCHITECTURE`."""

from msgspec.structs import replace

from crosspin.cells.model import ProbeSpec
from crosspin.cells.sources import module_hash
from crosspin.errors import BadInput
from crosspin.probes.export import library_of, recipe_of
from crosspin.probes.export.workarounds import GENERAL
from crosspin.probes.ids import Export


def for_export(spec: ProbeSpec, export: Export) -> ProbeSpec:
    """Its hash covers its own exporter, recipe and workarounds, so that adding another makes nothing stale."""
    builder = f"architectures.from_{library_of(export.architecture)}"
    exporter = f"exporters.{export.exporter.replace('-', '_')}"
    options = {
        "architecture": export.architecture,
        "recipe": recipe_of(export.architecture),
        "builder": f"crosspin.cell.{builder}",
        "exporter": f"crosspin.cell.{exporter}",
        "workarounds": [],
    }
    return replace(spec, options=options).depending_on([options, _hash("export", builder, exporter)])


def with_general(spec: ProbeSpec, workaround: str) -> ProbeSpec:
    id = spec.id.with_workaround(workaround)
    if not set(id.workarounds) <= set(GENERAL) or len(set(id.workarounds)) < len(id.workarounds):
        raise BadInput(f"there is no probe {str(id)!r}; its workarounds are {' and '.join(GENERAL)}, each at most once")
    modules = [f"workarounds.{name.replace('-', '_')}" for name in id.workarounds]
    options = spec.options | {"workarounds": [f"crosspin.cell.{each}" for each in modules]}
    return replace(spec, id=id, options=options, decides=False, on_demand=True).depending_on(_hash(*modules))


def _hash(*modules: str) -> str:
    return module_hash(*(f"cell/{each.replace('.', '/')}.py" for each in modules))
