"""No export: the model is loaded through its library's `quantization_config`, saved, and loaded again."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import shutil
from pathlib import Path
from typing import Any, Iterator

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting.packed import is_not_offered, load, packed_weights
from crosspin.cell.exporting.parity import compare_outputs
from crosspin.cell.exporting.quantized import call, check_quantized
from crosspin.cell.exporting.tolerance import tolerance_for
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Load with a quantization_config, save, and load again.",
    "needs": ["torch", "accelerate"],
    "toolchain": ["torch==2.16.0"],
    "format": "torch",
}


def require(probe: Probe) -> None:
    if probe.options["quantizer"] == "quanto-int4" and not shutil.which("c++"):
        probe.untestable("quanto compiles its 4-bit kernel as it runs, and this machine has no C++ compiler.")


def export(probe: Probe, subject: Subject) -> None:
    kind, name = type(subject.module.model), probe.options["quantizer"]
    library = importlib.import_module(kind.__module__.partition(".")[0])
    subject.module.model.save_pretrained(probe.folder / "float")
    tolerance = tolerance_for(subject, probe.options["bits"], is_trained=bool(probe.model))

    probe.stage("quantize")
    with _unless_not_offered(probe, library):
        config = call(probe, name.replace("-", "_"), library=library)
        model = load(kind, probe.folder / "float", quantization_config=config)
    _check(probe, subject, model, f"parity-{name}", tolerance)

    probe.stage("convert")
    can_be_saved = model.hf_quantizer.is_serializable  # a property in diffusers
    if "torchao" in name or (can_be_saved() if callable(can_be_saved) else can_be_saved):
        _save(model, probe.folder / name, as_pickle="torchao" in name)
        probe.scan(probe.folder / name, name)
        _check(probe, subject, load(kind, probe.folder / name), "parity-reloaded", tolerance)
    else:
        probe.note(f"{library.__name__} says that it cannot save this model, so it was not loaded again.")
        torch.save(model.state_dict(), probe.folder / f"{name}.pt")
        probe.scan(probe.folder / f"{name}.pt", name)


@contextlib.contextmanager
def _unless_not_offered(probe: Probe, library: Any) -> Iterator[None]:
    """Declare the probe untestable if the release lacks this quantizer, or has it only for a GPU."""
    try:
        yield
    except Exception as error:
        if is_not_offered(error):
            probe.untestable(
                f"This {library.__name__} does not offer that quantizer on a CPU: {str(error).splitlines()[0]}"
            )
        raise


def _save(model: Any, folder: Path, *, as_pickle: bool) -> None:
    """torchao's tensors need a pickle in the releases that still offer one."""
    offers_pickle = "safe_serialization" in inspect.signature(model.save_pretrained).parameters
    model.save_pretrained(folder, **({"safe_serialization": False} if as_pickle and offers_pickle else {}))


def _check(probe: Probe, subject: Subject, model: Any, check: str, tolerance: float) -> None:
    check_quantized(probe, packed_weights(model))
    probe.stage("run")
    subject.module.model = model.eval()
    with torch.no_grad():
        outputs = [output.float().numpy() for output in subject.module(*subject.inputs.values())]
    compare_outputs(probe, check, subject.expected, outputs, tolerance, "measured")
