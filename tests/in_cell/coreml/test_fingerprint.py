import dataclasses

import pytest
import torch

from crosspin.cell.coreml import subjects
from crosspin.cell.coreml.fingerprint import fingerprint
from crosspin.cell.coreml.options import OPTIONS
from crosspin.cell.coreml.tracing import trace
from crosspin.cell.models import clip, diffusion
from crosspin.cell.models.weights import seeded


def traced(weight=1.0, buffer=1.0, scalar=1.0, element=1.0, value=1.0, op=torch.relu):
    """The outputs are always zero, so only the changed part itself can change the fingerprint."""
    model = seeded(torch.nn.Linear(3, 100))
    model.weight.data[-1, -1] = weight
    model.register_buffer("offset", torch.tensor(buffer), persistent=False)
    constant = torch.ones(100)
    constant[50] = element

    def forward(model, x):
        return {"y": op(torch.nn.functional.leaky_relu(model(x), scalar) + constant + model.offset).clamp(0, 0)}

    return trace(model, forward, {"x": torch.tensor([[1.0, 2.0, value]])})


def test_equal_models_have_one_fingerprint():
    assert fingerprint(traced(), OPTIONS) == fingerprint(traced(), OPTIONS)


@pytest.mark.parametrize(
    "change",
    [{"weight": 2.0}, {"buffer": 2.0}, {"scalar": 1 + 2**-52}, {"element": 2.0}, {"value": 2.0}, {"op": torch.abs}],
    ids=lambda change: next(iter(change)),
)
def test_a_change_to_the_model_or_its_input_changes_it(change):
    assert (traced(**change).expected["y"] == traced().expected["y"]).all()
    assert fingerprint(traced(**change), OPTIONS) != fingerprint(traced(), OPTIONS)


def test_expected_outputs_and_their_names_change_it():
    first = traced()
    output = first.expected["y"]
    variants = [dataclasses.replace(first, expected=other) for other in ({"y": output + 1}, {"z": output})]
    assert len({fingerprint(variant, OPTIONS) for variant in (first, *variants)}) == 3


@pytest.mark.parametrize("option", [field.name for field in dataclasses.fields(OPTIONS)])
def test_each_option_changes_it(option):
    changed = dataclasses.replace(OPTIONS, **{option: getattr(OPTIONS, option) * 2})
    assert fingerprint(traced(), changed) != fingerprint(traced(), OPTIONS)


def test_where_the_code_stands_does_not_change_it():
    def here(model, x):
        return {"y": model(x)}

    def there(model, x):
        return {"y": model(x)}

    model, inputs = seeded(torch.nn.Linear(2, 2)), {"x": torch.ones(1, 2)}
    assert fingerprint(trace(model, here, inputs), OPTIONS) == fingerprint(trace(model, there, inputs), OPTIONS)


@pytest.mark.parametrize(
    ("build", "subject"), [(clip.text_encoder, subjects.text_encoder), (diffusion.unet, subjects.unet)]
)
def test_the_global_seed_does_not_change_it(build, subject):
    fingerprints = set()
    for seed in (1, 2):
        torch.manual_seed(seed)
        fingerprints.add(fingerprint(subject(build()), OPTIONS))
    assert len(fingerprints) == 1
