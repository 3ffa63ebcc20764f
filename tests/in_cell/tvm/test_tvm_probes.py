import pytest
from tvm import relax

from crosspin.cell.probes import tvm_relax


def statuses(probe, events):
    probe.workaround = "mixed-precision"
    tvm_relax.test_fp16(probe)
    return {event["name"]: event["status"] for event in events("check")}


def test_mixed_precision_computes_in_float16(probe, events):
    assert statuses(probe, events) == dict.fromkeys([*tvm_relax.OUTPUTS, "computes in float16"], "pass")


@pytest.mark.parametrize(
    "lowering", [lambda module: module, relax.transform.ToMixedPrecision()], ids=["none", "float32 sums"]
)
def test_an_accurate_model_that_computes_in_float32_fails(probe, events, monkeypatch, lowering):
    monkeypatch.setattr(relax.transform, "ToMixedPrecision", lambda out_dtype: lowering)
    assert statuses(probe, events) == {**dict.fromkeys(tvm_relax.OUTPUTS, "pass"), "computes in float16": "error"}
