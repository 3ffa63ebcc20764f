"""Applies a mask workaround for the length of a block, and reports whether transformers called it."""

from __future__ import annotations

import contextlib
import runpy
from typing import Iterator
from unittest import mock

from transformers.models.clip import modeling_clip

from crosspin.cell.fixture import Probe


@contextlib.contextmanager
def applied(probe: Probe) -> Iterator[None]:
    if probe.workaround is None:
        yield
        return
    names = vars(modeling_clip)
    original = dict(names)
    with mock.patch.dict(names):
        runpy.run_module("crosspin.cell.workarounds." + probe.workaround.replace("-", "_"))
        spies = {name: mock.Mock(wraps=value) for name, value in names.items() if value is not original.get(name)}
        names.update(spies)
        yield
    called = any(spy.called for spy in spies.values())
    probe.fact("patch_called", called)
    if not called:
        probe.note(f"{probe.workaround} did nothing: the model never called {' or '.join(sorted(spies))}.")
