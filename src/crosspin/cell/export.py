"""The probe behind every `EXPORTER:ARCHITECTURE`. It has a process to itself, so no patch needs undoing."""

from __future__ import annotations

import dataclasses
import importlib
import platform
from typing import Any

from packaging.version import Version

from crosspin.cell import failures
from crosspin.cell.fixture import Probe


def test_export(probe: Probe) -> None:
    architecture, recipe = probe.options["architecture"], probe.options["recipe"]
    _require_glibc(probe)
    probe.stage("import")
    builder = importlib.import_module(probe.options["builder"])
    exporter = importlib.import_module(probe.options["exporter"])

    subject = _build(probe, builder)
    if subject.left_out:
        probe.fact("left_out", ", ".join(subject.left_out))
        probe.note(f"The model ran without {', '.join(subject.left_out)}, so the part that reads it was not exported.")
    if probe.options["workarounds"]:
        for module in probe.options["workarounds"]:
            importlib.import_module(module)
        # Built anew, as in a script that starts with the workaround. It must still give the unpatched outputs.
        subject = dataclasses.replace(builder.build(architecture, recipe, probe.model), expected=subject.expected)
    if hasattr(exporter, "require"):
        exporter.require(probe)
    if probe.options.get("converter"):
        from crosspin.cell.exporting.quantized import export_quantized

        export_quantized(probe, subject)
    else:
        exporter.export(probe, subject)


def _require_glibc(probe: Probe) -> None:
    """On an older system the exporter's wheels install, fail to load, and would get the blame."""
    needed, found = probe.options.get("glibc"), platform.libc_ver()[1]
    if needed and found and Version(found) < Version(needed):
        probe.untestable(f"This exporter needs glibc {needed}, and this machine has {found}.")


def _build(probe: Probe, builder: Any) -> Any:
    probe.stage("build")
    try:
        return builder.build(probe.options["architecture"], probe.options["recipe"], probe.model)
    except MemoryError:
        raise
    except Exception as error:
        probe.untestable(f"No model to export: {failures.describe(error)['error']}")
