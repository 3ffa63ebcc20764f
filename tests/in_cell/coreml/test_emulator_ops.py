"""Each op as coremltools makes it of a torch module, against that module."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from crosspin.cell.coreml import convert
from crosspin.cell.coreml.options import Options
from crosspin.cell.coreml.tracing import Traced
from crosspin.cell.evaluator.coreml.program import read
from crosspin.cell.evaluator.evaluate import as_stored, evaluate

torch.manual_seed(0)
X = torch.randn(1, 4, 7, 6)
LINE, SAME = nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2), nn.Conv2d(4, 2, 3, padding="same")
WIDER, NORM = nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1), nn.InstanceNorm2d(4, affine=True)


def overwritten(x):
    y = x.clone()
    y[:, :, :, :3] = x[:, :, :, 3:]
    return y


CASES = [
    ("conv", lambda x: LINE(x.flatten(2))),
    ("conv", SAME),
    ("conv_transpose", WIDER),
    ("max_pool", lambda x: F.max_pool2d(x, 3, 2, 1)),
    ("avg_pool", lambda x: F.avg_pool2d(x, 3, 2, 1)),
    ("avg_pool", lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)),
    ("max_pool", lambda x: F.max_pool2d(x, 3, 2, ceil_mode=True)),
    ("avg_pool", lambda x: F.avg_pool2d(x, 2, 2, ceil_mode=True, count_include_pad=False)),
    ("upsample_bilinear", lambda x: F.interpolate(x, scale_factor=3, mode="bilinear", align_corners=True)),
    ("instance_norm", NORM),
    ("upsample_bilinear", lambda x: F.interpolate(x, scale_factor=2, mode="bilinear")),
    ("topk", lambda x: x.topk(2, 2)[0]),
    ("argsort", lambda x: x.argsort(2).float()),
    ("scatter_along_axis", lambda x: x.scatter(2, x.argmax(2, keepdim=True), x[:, :, :1])),
    ("scatter", overwritten),
    ("one_hot", lambda x: F.one_hot(x.argmax(3), 6).float()),
    ("leaky_relu", F.leaky_relu),
    ("elu", F.elu),
    ("softplus", F.softplus),
    ("sigmoid_hard", F.hardsigmoid),
    ("relu6", lambda x: F.relu6(x * 5)),
    ("reverse", lambda x: x.flip(2)),
    ("reduce_log_sum_exp", lambda x: x.logsumexp(2)),
    ("sign", torch.sign),
    ("ceil", torch.ceil),
    ("round", torch.round),
]


class Wrapped(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.owned = function, LINE

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(("op", "function"), CASES)
def test_op(op, function):
    expected = function(X).detach().numpy()
    traced = Traced(torch.jit.trace(Wrapped(function).eval(), X), {"x": X.numpy()}, {"y": expected})
    model = convert.convert(traced, Options(precision="FLOAT32"))
    program = read(model.get_spec(), Path(model.weights_dir))
    assert op in {each.type for each in program.ops}
    np.testing.assert_allclose(evaluate(program, traced.inputs, as_stored(program))["y"], expected, atol=1e-4)
