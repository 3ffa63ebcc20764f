import numpy as np
import pytest
from scan.planting import INF, NAN, causal_mask, holding, write_safetensors

from crosspin.scan import scan_file


def changed(array, index, value):
    array.flat[index] = value
    return array


CASES = {
    "upper": (causal_mask(5), "attention-mask"),
    "lower": (causal_mask(5).swapaxes(2, 3).copy(), "attention-mask"),
    "batch": (np.tile(causal_mask(5), (2, 3, 1, 1)), "attention-mask"),
    "cached keys": (causal_mask(8)[..., 5:, :].copy(), "attention-mask"),
    "several chunks": (causal_mask(600), "attention-mask"),
    "with a bias": (causal_mask(5) + holding(3, (5, 5)), "attention-mask"),
    "late stray value": (changed(causal_mask(600), -1, -INF), ""),
    "hole": (changed(causal_mask(5), 3, 0), ""),
    "corner": (changed(np.zeros((5, 5), np.float32), 4, -INF), ""),
    "positive": (causal_mask(5, INF), ""),
    "all masked": (np.full((5, 5), -INF), ""),
    "half": (holding(INF, dtype=np.float16), "float16-overflow"),
    "all NaN": (np.full(3, NAN), "all-nan"),
    "one NaN": (holding(NAN), ""),
}


@pytest.mark.parametrize(("array", "cause"), CASES.values(), ids=CASES)
def test_cause(tmp_path, array, cause):
    [finding] = scan_file(write_safetensors(tmp_path / "m.safetensors", w=array)).findings
    assert (finding.cause, bool(finding.advice)) == (cause, bool(cause))


def test_a_float32_mask_is_a_warning(tmp_path):
    scan = scan_file(write_safetensors(tmp_path / "m.safetensors", w=causal_mask(77, np.finfo(np.float32).min)))
    assert scan.findings == ()
    assert [(item.count, item.cause) for item in scan.warnings] == [(2926, "attention-mask")]
