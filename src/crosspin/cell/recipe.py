"""The probe that runs a script of `crosspin recipe`, and checks the model that it leaves."""

from __future__ import annotations

import os
import runpy
import sys

from crosspin.cell.conversion.distance import TOLERANCES
from crosspin.cell.exporting.quantized import check_saved
from crosspin.cell.fixture import Probe


def test_recipe(probe: Probe) -> None:
    script = probe.folder / "recipe.py"
    script.write_text(probe.options["script"], encoding="utf-8")
    os.chdir(probe.folder)
    sys.argv = [script.name, str(probe.model)]
    probe.stage("convert")
    # Under another name than __main__ it leaves the comparison to us, who can say more about a mismatch.
    made = runpy.run_path(str(script))
    probe.fact("is_dynamic", bool(made["lengths"]))
    check_saved(
        probe, probe.folder / made["target"], made["inputs"], made["expected"], TOLERANCES[probe.options["bits"]]
    )
