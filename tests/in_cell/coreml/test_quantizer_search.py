import dataclasses
import errno
import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from crosspin.cell.evaluator.coreml.program import read
from crosspin.cell.fixture import Probe
from crosspin.cell.probes import coreml_search
from crosspin.cell.quantizer_search import search, weights
from crosspin.cell.quantizer_search.trial import QUANTIZERS, Quantizer, linear_layer, stored_numbers

BY_NAME = {quantizer.name: quantizer for quantizer in QUANTIZERS}
BROKEN = ["linear-symmetric", "linear-asymmetric", "palette-uniform"]  # on coremltools 7.2 and 9.0


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    coreml_search.test_quantizer_search(Probe("coreml-quantizer-search", folder))
    return [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def scripts(log):
    return {event["name"]: event["value"] for event in log if event["event"] == "fact"}


def refusing(error, *, ordinary_too=False):
    """A real quantizer behind a guard that raises on every second weight, or on all."""
    calls = []

    class Refusing(Quantizer):
        def compress(self, model):
            calls.append(model)
            if ordinary_too or len(calls) % 2 == 0:
                raise error
            return super().compress(model)

    return Refusing(**dataclasses.asdict(BY_NAME["prune-magnitude"]))


def test_three_quantizers_break_and_the_rest_hold(log, scripts):
    statuses = {event["name"]: event["status"] for event in log if event["event"] == "check"}
    assert statuses == {name: "non-finite" if name in BROKEN else "pass" for name in BY_NAME}
    assert list(scripts) == [f"script-{name}" for name in BROKEN]


@pytest.mark.parametrize("name", BROKEN)
def test_a_stored_script_reproduces_its_findings(name, log, scripts, tmp_path):
    (tmp_path / "script.py").write_text(scripts[f"script-{name}"])
    with pytest.raises(AssertionError) as raised:
        runpy.run_path(str(tmp_path / "script.py"))
    reproduced = {
        f"{name} {part}": [int(test(array).sum()) for test in (np.isposinf, np.isneginf, np.isnan)]
        for part, array in raised.value.args[0].items()
    }
    findings = [event["finding"] for event in log if event["event"] == "finding"]
    assert reproduced == {
        each["tensor"]: [each["posinf"], each["neginf"], each["nan"]]
        for each in findings
        if each["tensor"].startswith(f"{name} ")
    }


def test_a_script_runs_without_crosspin(scripts, tmp_path):
    script = scripts["script-linear-symmetric"]
    ended = subprocess.run([sys.executable, "-I", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "AssertionError: {'scale': array(inf" in ended.stderr
    assert "crosspin" not in script


@pytest.mark.parametrize("name", BROKEN)
def test_a_script_passes_on_ordinary_weights(name, tmp_path):
    (tmp_path / "script.py").write_text(BY_NAME[name].script(weights.ORDINARY))
    assert runpy.run_path(str(tmp_path / "script.py"))["numbers"]["weight"].shape == (2, 12)


def test_the_counterexample_is_shrunk_and_the_same_each_time(scripts):
    quantizer = BY_NAME["linear-symmetric"]
    rows = search.Search(quantizer, {}).counterexample()
    assert rows == ((32768.0,),)
    assert quantizer.script(rows) == scripts["script-linear-symmetric"]
    below = stored_numbers(quantizer.compress(linear_layer([[32752.0]], 12)))  # the next fp16 value down
    assert all(np.isfinite(array).all() for array in below.values())


def test_the_infinite_scale_is_in_the_saved_model_too():
    model = BY_NAME["linear-symmetric"].compress(linear_layer([[32768.0]], 12))
    program = read(model.get_spec(), Path(model.weights_dir))
    (op,) = [op for op in program.ops if op.type == "constexpr_affine_dequantize"]
    assert np.isposinf(program.constants[f"{op.name}.scale"]()).all()


def test_the_weights_are_finite_and_cover_the_edges():
    tried = search.Search(BY_NAME["prune-threshold"], {})
    assert tried.counterexample() is None
    rows = [np.array(row) for each in tried.numbers for row in each]
    values = np.concatenate(rows)
    assert np.isfinite(values).all() and (values.astype(np.float16) == values).all()
    assert values.min() <= -32768 and values.max() >= 32768 and np.abs(values).max() == 65504
    assert ((values != 0) & (np.abs(values) < np.finfo(np.float16).tiny)).any()
    assert any(not row.any() for row in rows)
    assert any(len(row) == 1 and row.all() for row in rows)


def test_a_refusal_is_only_a_note(probe, events, monkeypatch):
    monkeypatch.setattr(search, "MAX_TRIALS", 4)
    search.search_all(probe, [refusing(ValueError("too wide"))])
    assert [(check["status"], check["figures"]) for check in events("check")] == [("pass", {"tried": 4, "refused": 2})]
    assert events("note")[0]["name"].endswith("ValueError: too wide")


def test_a_quantizer_that_works_on_nothing_does_not_pass(probe, events):
    search.search_all(probe, [refusing(ImportError("no sklearn"), ordinary_too=True)])
    assert [(check["status"], check["error"]) for check in events("check")] == [("error", "ImportError: no sklearn")]


def test_a_quantizer_that_skips_the_weight_does_not_pass(probe, events):
    search.search_all(probe, [dataclasses.replace(BY_NAME["prune-threshold"], options={})])
    assert [check["status"] for check in events("check")] == ["error"]


def test_a_full_disk_is_no_refusal(probe, events):
    search.search_all(probe, [refusing(OSError(errno.ENOSPC, "No space left on device"))])
    (check,) = events("check")
    assert (check["status"], "No space left" in check["error"]) == ("error", True)  # which the host makes `unknown`
