"""The smallest real job of datasets."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

PROBES = {
    "use-datasets": {
        "test": "test_use",
        "summary": "Load a JSON file as a dataset, map it, save it and load it again.",
        "needs": ["datasets"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    from datasets import load_dataset, load_from_disk

    probe.stage("run")
    (probe.folder / "rows.json").write_text('{"n": 1}\n{"n": 2}\n', encoding="utf-8")
    files, cache = str(probe.folder / "*.json"), str(probe.folder / "cache")
    rows = load_dataset("json", data_files=files, split="train", cache_dir=cache)
    rows.map(lambda row: {"n": row["n"] + 1}).save_to_disk(str(probe.folder / "saved"))
    assert load_from_disk(str(probe.folder / "saved"))[1] == {"n": 3}
