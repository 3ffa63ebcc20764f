"""The `probe` fixture for a project's own tests, which may call it in ways that crosspin's own probes never do."""

from __future__ import annotations

import math
import os
import shutil
from pathlib import Path
from typing import Any, Callable, ContextManager, Mapping, Sequence

from crosspin.cell.fixture import Probe
from crosspin.cell.leaks import watch_for_leaks
from crosspin.cell.reuse import modules_outside


class OwnProbe(Probe):
    _has_begun = False

    def begin_test(self, name: str) -> None:
        """Each test finds `folder` empty."""
        if not self._has_begun:
            self.folder = self.folder.with_name(f"files{os.environ.get('PYTEST_XDIST_WORKER', '')}")
        self._has_begun = True
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(exist_ok=True)
        super().begin_test(name)

    def scan(self, path: str | os.PathLike[str], label: str = "") -> None:
        if ".." in Path(path).parts:  # after a link, `..` does not undo the name before it
            path = os.path.realpath(path)
        super().scan(path, str(label))

    def check(self, name: str) -> ContextManager[None]:  # type: ignore[override]
        return super().check(str(name))

    def record(self, name: str, status: str, detail: str = "", *, basis: str = "measured", **figures: float) -> None:
        try:
            numbers = {key: math.nan if value is None else float(value) for key, value in figures.items()}
        except (TypeError, ValueError):
            self._refuse(f"record: the figures must be numbers, and are {figures!r}")
        super().record(str(name), status, "" if detail is None else str(detail), basis=str(basis), **numbers)

    def finite(self, name: str, values: Any, *, kind: str = "activation", consumers: Sequence[str] = ()) -> bool:
        """Also takes what runtimes return: a mapping or a list of arrays of unlike shapes."""
        is_several = isinstance(values, (list, tuple)) and any(getattr(each, "ndim", 0) for each in values)
        if isinstance(values, Mapping) or is_several:
            parts = values.items() if isinstance(values, Mapping) else enumerate(values)
            verdicts = [self.finite(f"{name}[{key}]", each, kind=kind, consumers=consumers) for key, each in parts]
            return all(verdicts)
        return super().finite(str(name), values, kind=str(kind), consumers=[str(each) for each in consumers])

    def note(self, text: str) -> None:
        super().note(str(text))

    def fact(self, name: str, value: str | bool | float) -> None:
        is_plain = isinstance(value, (str, bool)) or (isinstance(value, (int, float)) and math.isfinite(value))
        super().fact(str(name), value if is_plain else str(value))

    def once(self, step: Callable[[], None], *, content: str, packages: Sequence[str]) -> None:
        """A step that reached a package outside its key, which was imported before it, is not remembered."""
        if not isinstance(content, str):
            self._refuse(f"once: `content` must be a string, and is a {type(content).__name__}")

        def watched() -> None:
            with watch_for_leaks(modules_outside(packages)) as leaks:
                step()
            if leaks:
                self.emit("leak")
                self.note(f"A step is not reused, since it calls {min(leaks)}, which its `packages` leave out.")

        stage = self.current_stage
        super().once(watched if self.reuse else step, content=content, packages=packages)
        self.current_stage = stage  # as it is after a step that was reused
