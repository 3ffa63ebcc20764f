"""The text of a recipe: a script that converts a real model, made of the functions that the probes call."""

import pprint
import re
from collections.abc import Sequence
from dataclasses import dataclass

from crosspin.probes.catalogue import workaround_files
from crosspin.probes.export import exporter_of, exporters, quantizers
from crosspin.probes.export.excerpt import Excerpt, parameters
from crosspin.probes.ids import Export
from crosspin.probes.literals import CELL_SIDE, read_literals

DEFAULT_QUANTIZER = "fp16"
FIXED_TOKENS = 128
_GIVEN = ("module", "example", "inputs", "outputs", "lengths", "source", "target", "keep")
_MAIN = """\
model = {load}(MODEL)
example = sample_inputs(model, MODEL, "The quick brown fox jumps over the lazy dog. ", tokens={tokens[0]})
inputs = sample_inputs(model, MODEL, "Paris is the capital of France, and I loved it there! ", tokens={tokens[1]})
expected = float_outputs(model, inputs)
outputs = list(expected)
lengths = {lengths}
{patches}
module = Positional(model, list(example), outputs).eval()
with tempfile.TemporaryDirectory() as scratch:
    source = Path(scratch, "unquantized{suffix}")
    {convert}
    {quantize}
print(f"Saved {{target}}, which takes {{', '.join(example)}} and gives {{', '.join(outputs)}}.")

if __name__ == "__main__":
    actual = {predict}
    if actual is None:
        print("This machine cannot run it, so its outputs were not compared with PyTorch's.")
    else:
        worst = max(map(distance, expected.values(), actual))
        print(f"Its outputs differ from PyTorch's by {{worst:.2%}}, and may by {tolerance:.1%}.")
        sys.exit(worst > {tolerance})
"""


def scripted_exporters() -> list[str]:
    return [name for name, exporter in exporters().items() if exporter.format and exporter.converts]


@dataclass(frozen=True)
class Script:
    export: Export
    workarounds: tuple[str, ...] = ()
    model: str = ""  # without one, it must be given as an argument
    is_embedder: bool = False
    is_dynamic: bool = True
    keep_fp32: tuple[str, ...] = ()

    @property
    def stem(self) -> str:
        """The model's name, as far as it is safe in the name of a file."""
        return (
            re.sub(r"[^\w.-]+", "-", self.model.rstrip("/").rpartition("/")[2], flags=re.ASCII).strip(".-") or "model"
        )

    def text(self, pins: Sequence[str], python: str, cutoff: str = "") -> str:
        """Write it, with its pins in the form of PEP 723. The cutoff holds all other packages still."""
        header = [f'requires-python = "=={python}.*"', "dependencies = [", *(f'  "{pin}",' for pin in pins), "]"]
        header += ["[tool.uv]", f'exclude-newer = "{cutoff}"'] if cutoff else []
        return "".join(f"# {line}\n" for line in ("/// script", *header, "///")) + self.code

    @property
    def code(self) -> str:
        excerpt, quantizer = Excerpt(), quantizers(self.export.exporter)[self.export.quantizer]
        format = exporter_of(self.export).format
        suffix = read_literals(CELL_SIDE / "conversion" / f"{format}.py", "SUFFIX")["SUFFIX"]
        tolerances = read_literals(CELL_SIDE / "conversion" / "distance.py", "TOLERANCES")["TOLERANCES"]
        load = "Embedder" if self.is_embedder else "load_model"
        for line in ("import sys", "import tempfile", "from pathlib import Path"):
            excerpt.add_import(line)
        for name in (load, "sample_inputs", *(["free_lengths"] if self.is_dynamic else [])):
            excerpt.add("conversion.real", name)
        for name in ("float_outputs", "Positional"):
            excerpt.add("architectures.subject", name)

        def call(function: str) -> str:
            excerpt.add(f"conversion.{format}", function := function.replace("-", "_"))
            named = parameters(f"conversion.{format}", function)
            settings = (f"{name}={value!r}" for name, value in quantizer.settings.items() if name in named)
            return f"{function}({', '.join([*(name for name in named if name in _GIVEN), *settings])})"

        patches = [excerpt.whole(workaround_files()[name]) for name in self.workarounds]
        patches += [f"model = {load}(MODEL)  # again, with the patches"] if patches else []
        main = _MAIN.format(
            load=load,
            tokens=(32, 48) if self.is_dynamic else (FIXED_TOKENS, FIXED_TOKENS),
            lengths="free_lengths(model.config, example)" if self.is_dynamic else "{}  # it failed with free lengths",
            patches="".join(f"\n{patch}\n" for patch in patches),
            suffix=suffix,
            convert=call(self.export.exporter),
            quantize=call(self.export.quantizer),
            predict=call("predict"),
            tolerance=tolerances[quantizer.bits],
        )
        excerpt.add("conversion.distance", "distance")
        summary = f'"""Converts {self.stem} with {self.export.route}. Run it with `uv run`; a folder may follow."""'
        top = "\n\n".join([summary, excerpt.imports, self._settings(suffix)])
        return "\n\n\n".join([top, excerpt.definitions, main])

    def _settings(self, suffix: str) -> str:
        default = f" if sys.argv[1:] else {self.model!r}" if self.model else ""
        keep = pprint.pformat(list(self.keep_fp32), width=112, compact=True).replace("\n", "\n       ")
        return (
            f"MODEL = sys.argv[1]{default}\n"
            f'target = Path("{self.stem}-{self.export.quantizer}{suffix}")\n'
            'if target.exists():\n    sys.exit(f"{target} exists already. Move it away, and run this again.")\n'
            f"# The types and names of the ops that must stay in float32.\nkeep = {keep}"
        )
