"""A project in small that shows each main outcome.

| Cell | Outcome |
|---|---|
| enc10-pipe10 | pass: encoder 1.0.1 needs tokens 0.1, which holds the hub at 0.1.1 |
| enc10-pipe20 | conflict: pipeline 2.0 needs hub>=0.2 |
| enc11-pipe10, enc12-pipe10 | error: pipeline 1.0 imports what hub 0.3 dropped; the factor `hub02` mends that |
| enc11-pipe20 | pass |
| enc12-pipe20 | non-finite: 2 -inf in `mask`, rescued by the workaround `clamp` |

The probes are `assemble`, and `convert`, whose costly step goes through `probe.once`.
"""

from __future__ import annotations

import textwrap
from pathlib import Path

from support.index import LoopbackIndex

MATRIX = """\
format = 1
title = "Sample"
cutoff = 2025-01-01
python = "{python}"
toolchain = ["converter==1.0.0"]
quick = ["enc11-pipe20", "enc10-pipe20"]
warm = [["converter"]]

[[axes]]
package = "encoder"
short = "enc"
range = ">=1"

[[axes]]
package = "pipeline"
short = "pipe"
range = ">=1"

[[axes]]
package = "hub"
optional = true
search = true

[[probes]]
id = "assemble"
test = "probes/test_sample.py::test_assemble"

[[probes]]
id = "convert"
test = "probes/test_sample.py::test_convert"
workarounds = ["clamp"]
"""

PROBES = """\
def test_assemble(probe):
    probe.stage("import")
    import encoder
    import pipeline


def test_convert(probe):
    probe.stage("import")
    import converter
    import encoder

    mask = [max(value, -1e4) for value in encoder.MASK] if probe.workaround == "clamp" else encoder.MASK

    def convert():
        probe.stage("convert")
        converter.save(mask, probe.folder / "model.safetensors")
        probe.scan(probe.folder / "model.safetensors")

    probe.once(convert, content=repr(mask), packages=["converter"])
"""

CONVERTER = """\
import json, struct

def save(values, path):
    header = json.dumps({"mask": {"dtype": "F32", "shape": [len(values)], "data_offsets": [0, 4 * len(values)]}})
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + struct.pack(f"<{len(values)}f", *values))
"""
FINITE = "MASK = [0.0, -100.0, -100.0]"
INFINITE = "MASK = [0.0, float('-inf'), float('-inf')]"


def publish(index: LoopbackIndex) -> None:
    index.add("converter", "1.0.0", uploaded="2024-01-01", source=CONVERTER)
    for version, day in {"0.1.0": "2024-01-01", "0.1.1": "2024-01-10", "0.2.0": "2024-03-01"}.items():
        index.add("hub", version, uploaded=day, source="def cached_download(): ...")
    index.add("hub", "0.3.0", uploaded="2024-10-01")
    index.add("hub", "0.4.0", uploaded="2024-11-01")
    index.add("tokens", "0.1.0", uploaded="2024-01-01", requires=["hub>=0.1,<0.2"])
    index.add("encoder", "1.0.0", uploaded="2024-01-15", requires=["tokens>=0.1,<0.2"], source=FINITE)
    index.add("encoder", "1.0.1", uploaded="2024-02-01", requires=["tokens>=0.1,<0.2"], source=FINITE)
    index.add("encoder", "1.1.0", uploaded="2024-04-01", requires=["hub"], source=FINITE)
    index.add("encoder", "1.2.0", uploaded="2024-06-01", requires=["hub"], source=INFINITE)
    index.add("pipeline", "1.0.0", uploaded="2024-02-01", requires=["hub"], source="from hub import cached_download")
    index.add("pipeline", "2.0.0", uploaded="2024-05-01", requires=["hub>=0.2"])


class ProjectFolder:
    """Paths are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, path: str, text: str) -> Path:
        """The text is dedented."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def edit(self, path: str, old: str, new: str) -> None:
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text, f"{path} does not hold {old!r}"
        (self.root / path).write_text(text.replace(old, new), encoding="utf-8")

    def append(self, path: str, text: str) -> None:
        with (self.root / path).open("a", encoding="utf-8") as file:
            file.write(f"\n{textwrap.dedent(text)}")

    def snapshot(self, folder: str) -> dict[str, bytes]:
        """Every file's content, to show that nothing under `folder` changed."""
        files = (self.root / folder).rglob("*")
        return {file.relative_to(self.root).as_posix(): file.read_bytes() for file in files if file.is_file()}
