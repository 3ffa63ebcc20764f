import pytest

from crosspin.cell.neuron.sdk import missing_sdk_module


def absent(name):
    return ModuleNotFoundError(f"No module named {name!r}", name=name)


def test_finds_the_sdk_behind_a_lazy_import():
    wrapper = RuntimeError("Failed to import optimum.neuron.modeling_diffusion")
    wrapper.__cause__ = absent("torch_neuronx")
    assert missing_sdk_module(wrapper) == "torch_neuronx"


@pytest.mark.parametrize(
    "error",
    [
        absent("peft"),
        absent("optimum.neuron"),
        absent("neuronx_distributed.trace"),
        ImportError("cannot import name 'trace' from 'torch_neuronx'", name="torch_neuronx"),
    ],
)
def test_other_import_errors_stay_errors(error):
    assert missing_sdk_module(error) is None
