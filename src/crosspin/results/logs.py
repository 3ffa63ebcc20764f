"""The whole output of each probe that did not pass, from its cell's last run. Results keep only its tail."""

from pathlib import Path
from urllib.parse import quote, unquote

from crosspin.utils.files import write_atomically


def keep_logs(folder: Path, cell: str, logs: dict[str, str]) -> None:
    """`logs` are by probe. They take the place of all that the cell had."""
    for old in _folder(folder, cell).glob("*.log"):
        old.unlink(missing_ok=True)
    for probe, text in logs.items():
        write_atomically(_folder(folder, cell) / f"{quote(probe, safe='+')}.log", text.encode())


def read_logs(folder: Path, cell: str) -> dict[str, str]:
    paths = sorted(_folder(folder, cell).glob("*.log"))
    return {unquote(path.stem): path.read_text(encoding="utf-8", errors="replace") for path in paths}


def _folder(folder: Path, cell: str) -> Path:
    return folder / quote(cell, safe="")[:200]
