import json

import numpy as np
import pytest

from crosspin.cell.own import OwnProbe

ARRAYS = [np.zeros(2), np.array([[np.inf]])]


@pytest.mark.parametrize(("values", "name"), [(ARRAYS, "out[1]"), (dict(zip("ab", ARRAYS, strict=True)), "out[b]")])
def test_finite_takes_all_of_a_runtimes_outputs(tmp_path, values, name):
    assert not OwnProbe("a", tmp_path).finite("out", values)
    assert json.loads((tmp_path / "events.jsonl").read_text())["finding"]["tensor"] == name
