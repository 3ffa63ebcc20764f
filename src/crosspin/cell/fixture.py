"""The `probe` fixture: how a test tells crosspin what it is doing and what it made."""

from __future__ import annotations

import contextlib
import json
import math
import os
from pathlib import Path
from typing import Any, Callable, Iterator, NoReturn, Sequence

import pytest

from crosspin.cell import failures
from crosspin.cell.reuse import Reuse

STAGES = ("import", "build", "trace", "convert", "quantize", "run")


class Probe:
    """One run of one probe.

    `folder` is an empty scratch folder, `workaround` is the name after the `+` in the id, and `model` is a local
    folder of real weights to use in place of a tiny model.
    """

    def __init__(
        self,
        id: str,
        folder: Path,
        *,
        model: Path | None = None,
        options: dict[str, Any] | None = None,
        reuse: Reuse | None = None,
    ) -> None:
        self.id = id
        self.workaround = id.partition("+")[2] or None
        self.folder = folder / "files"
        self.model = model
        self.options = options or {}
        self.current_stage = "run"
        self.import_failed = False
        self._events = folder / "events.jsonl"
        self._reuse = reuse
        self.folder.mkdir(parents=True, exist_ok=True)

    def stage(self, name: str) -> None:
        """Blame what goes wrong from here on, a crash included, on this stage."""
        if name not in STAGES:
            raise ValueError(f"{name!r} is no stage; choose from {', '.join(STAGES)}")
        self.current_stage = name
        self.emit("stage")

    def scan(self, path: str | os.PathLike[str], label: str = "") -> None:
        """Hand over a saved model, which must stay on disk. The host scans it even if the probe then crashes."""
        self.emit("scan", path=str(Path(path).resolve()), name=label or Path(path).name)

    @contextlib.contextmanager
    def check(self, name: str) -> Iterator[None]:
        """Report a block by name. An exception fails the probe, but the test goes on after the block.

        `pytest.skip` in the block marks the check `untestable`, which does not fail the probe.
        """
        try:
            yield
        except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
            self.emit_failure("check", error, name=name)
        else:
            self.record(name, "pass")

    def record(self, name: str, status: str, detail: str = "", *, basis: str = "measured", **figures: float) -> None:
        """Report a check whose verdict the test reached itself, with the figures behind it."""
        numbers = {key: float(value) if math.isfinite(value) else None for key, value in figures.items()}
        self.emit("check", name=name, status=status, error=detail, basis=basis, figures=numbers)

    def finite(self, name: str, values: Any, *, kind: str = "activation", consumers: Sequence[str] = ()) -> bool:
        """Say whether an array is finite, and report a finding if it is not."""
        import numpy as np

        array = np.asarray(values)
        counts = {"posinf": np.isposinf(array), "neginf": np.isneginf(array), "nan": np.isnan(array)}
        totals = {label: int(mask.sum()) for label, mask in counts.items()}
        if not any(totals.values()):
            return True
        described = {"tensor": name, "kind": kind, "dtype": str(array.dtype), "shape": array.shape}
        self.emit("finding", finding={**described, **totals, "consumers": list(consumers)})
        return False

    def note(self, text: str) -> None:
        """Tell the reader of the result something that does not change its status."""
        self.emit("note", name=text)

    def fact(self, name: str, value: str | bool | float) -> None:
        """Store a value for programs under the result's `facts`."""
        self.emit("fact", name=name, value=value)

    def untestable(self, why: str) -> NoReturn:
        pytest.skip(why)

    def once(self, step: Callable[[], None], *, content: str, packages: Sequence[str]) -> None:
        """Run the rest of the probe, unless it was already measured on the same `content`.

        `content` must stand for all that `step` reads. The step can import `packages` and their dependencies and
        nothing else, so no other version can change its outcome. This must be the probe's last call.
        """
        if self._reuse is None:
            step()
            return
        key = self._reuse.key(content, packages)
        if self._reuse.has(key):
            self.emit("reuse", name=key)
            return
        self.emit("once", name=key)
        with self._reuse.measuring(key, packages):
            step()

    def emit_failure(self, event: str, error: BaseException, **fields: Any) -> None:
        failure = failures.describe(error)
        self.import_failed |= self.current_stage == "import" and failure["status"] != "untestable"
        self.emit(event, **failure, **fields)

    def emit(self, event: str, **fields: Any) -> None:
        # Closed after each line, so that a crash loses nothing.
        line = json.dumps({"event": event, "stage": self.current_stage, **fields}, default=float, ensure_ascii=False)
        with self._events.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{line}\n")
