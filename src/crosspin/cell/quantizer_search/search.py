"""Searches one quantizer for a counterexample, shrinks it, and reports it."""

from __future__ import annotations

import contextlib
import gc
import io
import random
import warnings
from typing import Any, Iterator, Sequence

import hypothesis
import numpy as np
from hypothesis.errors import NoSuchExample

from crosspin.cell import failures
from crosspin.cell.fixture import Probe
from crosspin.cell.quantizer_search import weights
from crosspin.cell.quantizer_search.trial import Quantizer, Rows, linear_layer, stored_numbers

SEED = 0
EXAMPLES = 30
MAX_TRIALS = 100  # for each quantizer, shrinking included; a limit on time would not be repeatable
_SETTINGS = hypothesis.settings(
    max_examples=EXAMPLES, database=None, deadline=None, phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink]
)
_KINDS = {"scale": "scale", "lut": "palette", "nonzero_data": "sparse"}


class _Fault(BaseException):
    """Carries an error past Hypothesis, which would try again and then report a flaky test in its place."""


class Search:
    def __init__(self, quantizer: Quantizer, models: dict[tuple[Rows, int], Any]) -> None:
        """`models` keeps converted weights for the next quantizer, which draws the same ones."""
        self.quantizer = quantizer
        self.numbers: dict[Rows, dict[str, Any]] = {}  # empty where the quantizer refused
        self.refusals: dict[Rows, str] = {}
        self._models = models

    def counterexample(self) -> Rows | None:
        # A quantizer that works on nothing must not pass for want of counterexamples.
        ordinary = stored_numbers(self.quantizer.compress(self._model(weights.ORDINARY)))
        assert ordinary, "An ordinary weight was left uncompressed."
        try:
            found: Rows = hypothesis.find(weights.ROWS, self._breaks, settings=_SETTINGS, random=random.Random(SEED))
        except NoSuchExample:
            return None
        except _Fault as fault:
            raise fault.args[0] from None
        return found

    def _breaks(self, rows: Rows) -> bool:
        if rows not in self.numbers and len(self.numbers) < MAX_TRIALS:
            try:
                self.numbers[rows] = self._try(rows)
            except Exception as error:
                raise _Fault(error) from None
        return not all(np.isfinite(array).all() for array in self.numbers.get(rows, {}).values())

    def _try(self, rows: Rows) -> Any:
        model = self._model(rows)
        try:
            compressed = self.quantizer.compress(model)
        except Exception as error:
            failure = failures.describe(error)
            if failure["status"] == "unknown" or isinstance(error, (OSError, MemoryError)):  # no refusal
                raise
            self.refusals[rows] = failure["error"].partition("\n")[0]
            return {}
        numbers = stored_numbers(compressed)
        if not numbers:
            self.refusals[rows] = "left uncompressed"
        return numbers

    def _model(self, rows: Rows) -> Any:
        key = (rows, self.quantizer.width)
        if key not in self._models:
            self._models[key] = linear_layer(*key)
        return self._models[key]


def search_all(probe: Probe, quantizers: Sequence[Quantizer]) -> None:
    models: dict[tuple[Rows, int], Any] = {}
    with _quick_and_quiet():
        for quantizer in quantizers:
            search = Search(quantizer, models)
            try:
                rows = search.counterexample()
            except Exception as error:
                probe.emit_failure("check", error, name=quantizer.name)
            else:
                _report(probe, search, rows)


def _report(probe: Probe, search: Search, rows: Rows | None) -> None:
    name, tried, refused = search.quantizer.name, len(search.numbers), len(search.refusals)
    if refused:
        first, why = next(iter(search.refusals.items()))
        probe.note(f"{name} refused {refused} of {tried} weights, such as {_shown(first)}: {why}")
    status, detail = "pass" if refused < tried else "untestable", ""
    if rows is not None:
        status, detail = "non-finite", f"{name} makes inf or NaN of the finite rows {_shown(rows)}"
        probe.fact(f"script-{name}", search.quantizer.script(rows))
        for part, array in search.numbers[rows].items():
            probe.finite(f"{name} {part}", array, kind=_KINDS.get(part, "weight"))
    probe.record(name, status, detail, tried=tried, refused=refused)


def _shown(rows: Rows) -> str:
    return str([list(row) for row in rows])


@contextlib.contextmanager
def _quick_and_quiet() -> Iterator[None]:
    """Each conversion draws progress bars, and collects garbage: with torch loaded, that is most of its time."""
    gc.freeze()
    try:
        with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        gc.unfreeze()
