import shutil
from pathlib import Path

import pytest
from scan.planting import found

from crosspin.errors import BadInput
from crosspin.scan import model_files, scan_file


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "from_openvino", tmp_path / "ir") / "model.xml"


def test_constants_of_the_graph_and_its_branches(model):
    assert found(model) == [("nested", "weight", 0, 0, 3), ("weight", "weight", 1, 0, 0)]
    assert scan_file(model).findings[0].consumers == ("Multiply (product)",)
    assert list(model_files(model.parent)) == [model]


def test_saved_again_by_an_editor(model):
    before = found(model)
    model.write_bytes(b"\xef\xbb\xbf" + model.read_bytes().replace(b"\n", b"\r\n"))
    assert found(model) == before


@pytest.mark.parametrize(("old", "new"), [('version="11"', 'version="7"'), ('"f16"', '"f12"')])
def test_what_is_not_known_is_unread(model, old, new):
    model.write_text(model.read_text().replace(old, new))
    assert not scan_file(model).complete


def test_weights_that_are_cut_short_or_missing(model):
    weights = model.with_suffix(".bin")
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(BadInput, match="truncated"):
        scan_file(model)
    weights.unlink()
    with pytest.raises(BadInput, match="missing"):
        scan_file(model)
