import doctest
import json
from pathlib import Path

import msgspec
import pytest
from support.sample import CONVERTER, INFINITE

from crosspin import api

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def test_the_examples_in_the_docs(project, cache):
    converter = {}
    exec(f"{CONVERTER}\n{INFINITE}", converter)
    converter["save"](converter["MASK"], project.root / "model.safetensors")
    outcome = doctest.testfile(str(PAGE), module_relative=False, optionflags=doctest.ELLIPSIS)
    assert (outcome.failed, outcome.attempted > 10) == (0, True)


def test_it_works_on_a_root_prints_nothing_and_returns_what_the_json_has(project, crosspin, monkeypatch, capfd):
    expected = crosspin("run", "enc12-pipe20", "--json").cells["enc12-pipe20"]
    monkeypatch.chdir(project.root.parent)
    updates = []
    (cell,) = api.run("enc12-pipe20", root=project.root, progress=updates.append).cells
    found = json.loads(msgspec.json.encode(cell))
    assert (found.keys(), found["reason"]) == (expected.keys(), expected["reason"])
    assert updates[-1] == api.Update("enc12-pipe20: non-finite", 1, 1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("call", [api.check, api.scan, lambda: api.explain("x", root="absent")])
def test_bad_input_is_an_exception(call):
    with pytest.raises(api.BadInput):
        call()
