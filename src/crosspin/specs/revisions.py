"""The declared revisions of crosspin's own parts. A result is a fact about these, and not about their source text.

Raise a part's revision when a change to it can change an outcome: the results that used it then become stale.
`crosspin audit --cover` runs the cells that show whether one must rise.
"""

import functools
import json
from collections.abc import Collection
from pathlib import Path

from crosspin.probes.export import library_of
from crosspin.specs.model import ProbeSpec
from crosspin.utils.files import digest

JUDGE = "judge"
OWN_PROBES = "own-probes"  # the part of the judge that only a project's own probes meet

# A part that is not listed is at revision 1. Beside the two above there are `probe:ID` (with `probe:command`),
# `exporter:NAME`, `quantizer:EXPORTER@NAME`, `builder:LIBRARY`, `workaround:NAME` and `reader:FORMAT`.
# `architecture:NAME` stands in for the builder, where a rule changes the models or inputs of a few types alone.
_ARCHITECTURES_AT_2 = """
audioflamingo3 aya-vision cohere2-vision cosmos3-omni deepseek-vl embedding-gemma2 exaone4-5 florence2 gemma3 gemma4
gemma4-unified glm5-next glmasr got-ocr2 hyperclovax-vision-v2 internvl lfm3-vl lighton-ocr llava llava-next
llava-next-video llava-onevision llava-onevision1-5 minicpm-ocr minicpmv4-6 minicpmv4-7 minimax-m3-vl mistral3
mistral-large4 moss-transcribe-diarize ovis2 paligemma qianfan-ocr qwen3-5 qwen3-5-moe qwen3-vl qwen3-vl-moe qwen4
qwen4-moe video-llama-3 video-llava vilt vipllava vit-mae voxtral
"""
REVISIONS: dict[str, int] = {
    **{f"architecture:{name}": 2 for name in _ARCHITECTURES_AT_2.split()},
    "exporter:onnx-dynamo": 2,
    "exporter:onnx-script": 2,
    "probe:onnx-clip": 2,
    "quantizer:torch@quanto-int4": 2,
    "quantizer:torch@quanto-int8": 2,
    "quantizer:torch@torchao-int4": 2,
    "quantizer:torch@torchao-int8": 2,
}


def revision_hash(*parts: str) -> str:
    """Hash the revisions of these parts."""
    revisions = {part: REVISIONS.get(part, 1) for part in sorted(parts)}
    stored = _first_revisions().get(" ".join(revisions)) if set(revisions.values()) == {1} else None
    return stored or digest(revisions)


def revisions_to_raise(spec: ProbeSpec, readers: Collection[str], *, only_with_workaround: bool) -> tuple[str, ...]:
    """Name the parts that can have changed a probe's outcome, the likeliest first. `readers` found other tensors."""
    if spec.is_own:
        return ("probe:command", OWN_PROBES, JUDGE) if spec.is_command else (OWN_PROBES, JUDGE)
    export = spec.id.export
    own = [f"exporter:{export.exporter}", f"builder:{library_of(export.architecture)}"] if export else []
    own = [f"quantizer:{export.route}", *own] if export and export.quantizer else own
    workarounds = [f"workaround:{name}" for name in spec.id.workarounds if only_with_workaround]
    return (*workarounds, *(own or [f"probe:{spec.id.base}"]), *(f"reader:{name}" for name in sorted(readers)), JUDGE)


@functools.cache
def _first_revisions() -> dict[str, str]:
    """Read the hashes by which results of format 1 name revision 1. They are part of that format, and never change."""
    hashes: dict[str, str] = json.loads(Path(__file__).with_name("first_revisions.json").read_bytes())
    return hashes
