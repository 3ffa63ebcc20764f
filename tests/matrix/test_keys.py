"""Each rule of a matrix file, without an index."""

import pytest

from crosspin.errors import BadInput
from crosspin.matrix.load import load_matrix

HEAD = "format = 1\ncutoff = 2025-01-01\n"
AXIS = '[[axes]]\npackage = "acme"\nrange = ">=1"\n'
PROBE = '[[probes]]\nid = "sd-pipeline"\n'
OWN = '[[probes]]\nid = "own"\n'


@pytest.fixture
def load(folder):
    folder.write("test_it.py", "")
    return lambda text: load_matrix(folder.write("matrix/main.toml", HEAD + text)).file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AXIS, "probes: there are none"),
        (f'python = "3.7"\n{AXIS}{PROBE}', 'python: .* a Python from "3.8" on'),
        (f'factor = "a-b"\n{AXIS}{PROBE}', "factor: .* one word"),
        (f'project = "gone"\n{AXIS}{PROBE}', "there is no folder 'gone'"),
        (f'toolchain = ["Six", "six==1"]\n{AXIS}{PROBE}', "'six' is given twice"),
        (f'toolchain = ["six @ file:///six"]\n{AXIS}{PROBE}', "given by URL"),
        (f"memory_gb = 1\nmemory-gb = 2\n{AXIS}{PROBE}", "'memory-gb' is given twice"),
        (f'{AXIS}python = "3.11"\n{PROBE}', "it belongs elsewhere"),
        (f'[[axes]]\npackage = "python"\nrange = ">=3.10"\n{PROBE}', "takes no `range`"),
        (f"{AXIS}search = true\n{PROBE}", "only an optional axis"),
        (f"{AXIS}optional = true\n{PROBE}", "all are optional"),
        (f'{AXIS}short = "a1"\n{PROBE}', "letters only"),
        (AXIS + AXIS + PROBE, "'acme' is given twice"),
        (AXIS.replace("acme", "python") + PROBE, "needs `versions`"),
        (f"{AXIS}{PROBE}advisory = true", "could pass untested"),
        (f"{AXIS}{PROBE}timeout = 0", "timeout"),
        (AXIS + PROBE.replace("pipeline", "pipelin"), "did you mean sd-pipeline"),
        (f'{AXIS}{OWN}test = "test_it.py"\ncommand = "true"', "not both"),
        (f'{AXIS}{OWN}test = "test_it.py"\noutputs = "*"', "goes with `command`"),
        (f'{AXIS}{OWN}command = "true"\noutputs = "../*"', "must stay inside"),
        (f'{AXIS}{OWN}command = "true"\nworkarounds = ["a"]', "goes with `test`"),
        (f'{AXIS}{OWN}command = "echo \'a"', "No closing quotation"),
        (f'{AXIS}{PROBE}[[adjust]]\nwhen = "acme<"\npins = []', r"adjust\[0\].when"),
    ],
)
def test_a_broken_rule_is_named(load, text, message):
    with pytest.raises(BadInput, match=message):
        load(text)


def test_defaults_and_normal_forms(load):
    file = load(AXIS.replace("acme", "HuggingFace_Hub") + '[[probes]]\nid = "My_Probe"\ncommand = "run \'a b\'"')
    assert (file.cutoff, file.python) == ("2025-01-01T23:59:59Z", "3.11")
    assert (file.axes[0].package, file.axes[0].short) == ("huggingface-hub", "hub")
    assert (file.probes[0].id, file.probes[0].command) == ("my-probe", ("run", "a b"))
