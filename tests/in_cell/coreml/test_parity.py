"""The parity check on the probes' tiny CLIP: it passes a sound model and catches a broken one."""

import copy
import shutil
import sys
import types

import coremltools as ct
import numpy as np
import pytest
import torch
from coremltools.converters.mil import Builder as mb
from coremltools.optimize import coreml as optimize

from crosspin.cell.coreml import parity
from crosspin.cell.models import clip

SETTINGS = {"minimum_deployment_target": ct.target.macOS13, "skip_model_load": True}
emulated = pytest.mark.skipif(sys.platform == "darwin", reason="macOS predicts instead")


class Hidden(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = clip.text_encoder()

    def forward(self, ids):
        return self.encoder(ids, return_dict=False)[0]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    model, ids = Hidden().eval(), clip.token_ids()
    with torch.no_grad():
        traced, hidden = torch.jit.trace(model, ids, check_trace=False), model(ids).numpy()
    inputs = [ct.TensorType("ids", ids.shape, dtype=np.int32)]
    mlmodel = ct.convert(traced, inputs=inputs, outputs=[ct.TensorType("hidden")], **SETTINGS)
    path = tmp_path_factory.mktemp("clip") / "clip.mlpackage"
    mlmodel.save(str(path))
    return types.SimpleNamespace(mlmodel=mlmodel, path=path, inputs={"ids": ids.int().numpy()}, hidden=hidden)


@pytest.fixture
def judge(probe, events, sound):
    def run(mlmodel, bits=16, inputs=None, expected=None):
        parity.check(probe, "x", mlmodel, inputs or sound.inputs, expected or {"hidden": sound.hidden}, bits)
        return events("check")[-1]

    return run


def operations(spec):
    function = spec.mlProgram.functions["main"]
    return function.block_specializations[function.opset].operations


def rebuilt(sound, spec):
    return ct.models.MLModel(spec, weights_dir=sound.mlmodel.weights_dir, skip_model_load=True)


def with_weight(sound, folder, value, count):
    """A copy of the saved model in whose weight file the first feed-forward matrix starts with other numbers."""
    path = shutil.copytree(sound.path, folder / "edited.mlpackage")
    weights = next(path.rglob("weight.bin"))
    matrix = next(weight for name, weight in Hidden().named_parameters() if name.endswith("fc1.weight"))
    data = bytearray(weights.read_bytes())
    start = data.index(matrix.detach().half().numpy().tobytes())
    data[start : start + 2 * count] = np.full(count, value, np.float16).tobytes()
    weights.write_bytes(data)
    return ct.models.MLModel(str(path), skip_model_load=True)


def with_layers_swapped(sound):
    spec = sound.mlmodel.get_spec()
    stored = [op for op in operations(spec) if op.type == "const" and op.attributes["val"].HasField("blobFileValue")]
    values = {op.outputs[0].name: copy.deepcopy(op.attributes["val"]) for op in stored}
    for op in stored:
        name = op.outputs[0].name
        other = name.replace("layers_0", "layers_1") if "layers_0" in name else name.replace("layers_1", "layers_0")
        op.attributes["val"].CopyFrom(values[other])
    return rebuilt(sound, spec)


def without_mask(sound):
    spec = sound.mlmodel.get_spec()
    makers = {op.outputs[0].name: op for op in operations(spec)}
    for op in operations(spec):
        if op.type == "softmax":
            scores = makers[op.inputs["x"].arguments[0].name]
            while scores.type != "add":
                scores = makers[scores.inputs["x"].arguments[0].name]
            scores.type = "identity"
            del scores.inputs["y"]
    return rebuilt(sound, spec)


def compressed(mlmodel, bits):
    """The infinite mask, which only `add` reads, is left as it is."""
    if bits == 8:
        compress, config = optimize.linear_quantize_weights, optimize.OpLinearQuantizerConfig()
    else:
        compress, config = optimize.palettize_weights, optimize.OpPalettizerConfig(mode="uniform", nbits=bits)
    return compress(mlmodel, optimize.OptimizationConfig(op_type_configs={"linear": config}))


def program(body):
    return ct.convert(mb.program([mb.TensorSpec((2, 2))], opset_version=ct.target.macOS13)(body), **SETTINGS)


@emulated
def test_a_sound_model_passes(judge, sound, events):
    check = judge(sound.mlmodel)
    assert (check["name"], check["status"], check["basis"]) == ("parity-x", "pass", "emulated")
    assert 1e-4 < check["figures"]["relative_error"] < 3e-3
    assert events("finding") == []


@pytest.mark.parametrize("bits", [8, 6])
def test_a_quantized_model_passes_until_it_is_broken(judge, sound, bits):
    check = judge(compressed(sound.mlmodel, bits), bits)
    assert check["status"] == "pass"
    assert check["figures"]["relative_error"] > 2 * judge(sound.mlmodel)["figures"]["relative_error"]
    assert judge(compressed(without_mask(sound), bits), bits)["status"] == "inaccurate"


@pytest.mark.parametrize("sabotage", ["weight", "layers", "mask"])
def test_sabotage_is_caught(judge, sound, tmp_path, sabotage):
    broken = {
        "weight": lambda: with_weight(sound, tmp_path, 2, count=1),
        "layers": lambda: with_layers_swapped(sound),
        "mask": lambda: without_mask(sound),
    }[sabotage]()
    check = judge(broken)
    assert check["status"] == "inaccurate"
    assert check["error"].startswith("hidden differs")


@emulated
def test_an_overflow_names_the_first_op_that_made_it(judge, sound, tmp_path, events):
    check = judge(with_weight(sound, tmp_path, 60000, count=8))
    [finding] = [event["finding"] for event in events("finding")]
    assert check["status"] == "non-finite"
    assert check["error"] == f"linear op {finding['tensor']} makes inf or NaN"
    assert (finding["kind"], finding["dtype"], finding["shape"]) == ("activation", "float16", [1, 77, 128])
    assert finding["posinf"] and finding["consumers"]


@emulated
@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        (lambda x: mb.softmax(x=mb.add(x=x, y=np.full(2, -np.inf, "f")), name="y"), "softmax"),
        (lambda x: mb.tanh(x=mb.exp(x=mb.mul(x=x, y=20.0)), name="y"), "exp"),
        (lambda x: mb.softmax(x=mb.mul(x=mb.square(x=x), y=np.array([1, -6e4], "f")), name="y"), "mul"),
        (lambda x: mb.add(x=x, y=np.array([0, -np.inf], "f"), name="y"), "add"),
    ],
    ids=["whole row masked", "overflow that tanh hides", "overflow that softmax hides", "mask reaches the output"],
)
def test_only_an_absorbed_mask_is_excused(judge, body, culprit):
    check = judge(program(body), inputs={"x": np.full((2, 2), 2, "f")}, expected={"y": np.ones((2, 2))})
    assert (check["status"], check["error"].split()[0]) == ("non-finite", culprit)


@emulated
@pytest.mark.parametrize("fill", [-np.inf, -65504])
def test_a_mask_that_softmax_absorbs_is_no_finding(judge, events, fill):
    """Added to a score of -20, fp16's minimum gives -inf too."""
    mlmodel = program(lambda x: mb.softmax(x=mb.add(x=x, y=np.array([0, fill], "f")), name="y"))
    check = judge(mlmodel, inputs={"x": np.full((2, 2), -20, "f")}, expected={"y": np.array([[1, 0], [1, 0]])})
    assert (check["status"], check["figures"]["relative_error"], events("finding")) == ("pass", 0, [])


@emulated
def test_an_unknown_op_is_not_evaluated(judge, events):
    x = np.ones((2, 2), "f")
    check = judge(program(lambda x: mb.atan(x=x, name="y")), inputs={"x": x}, expected={"y": np.arctan(x)})
    assert (check["status"], check["error"]) == ("untestable", "not evaluated: the emulator has no op atan")
    assert "atan" in events("note")[0]["name"]


def test_a_reference_that_is_not_finite_proves_nothing(judge, sound):
    assert judge(sound.mlmodel, expected={"hidden": sound.hidden * np.nan})["status"] == "untestable"


def test_a_missing_or_misshapen_output_is_inaccurate(judge, sound):
    assert judge(sound.mlmodel, expected={"other": sound.hidden})["error"] == "the model has no output other"
    assert judge(sound.mlmodel, expected={"hidden": sound.hidden.swapaxes(1, 2)})["status"] == "inaccurate"
