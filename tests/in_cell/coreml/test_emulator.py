"""Each op, in a saved program, against PyTorch."""

import runpy
from pathlib import Path

import coremltools as ct
import numpy as np
import pytest
import torch
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types
from torch.nn import functional as F

from crosspin.cell.evaluator.coreml.program import OPS, read
from crosspin.cell.evaluator.evaluate import as_stored, evaluate
from crosspin.cell.evaluator.graph import NotEvaluated

torch.manual_seed(0)
X, Y = torch.randn(2, 2, 4, 5, 6)
Y[0] = X[0]
POSITIVE = X.abs() + 0.1
PICKS = torch.randint(0, 4, (2, 3, 2))
KERNEL, MATRIX, PALETTE = torch.randn(6, 2, 3, 2), torch.randn(3, 6), torch.randn(64)
FOUR, SIX = torch.rand(4, 4) + 0.5, torch.randn(2, 6)
STEPS, KEYS = torch.randint(-128, 128, (3, 6), dtype=torch.int8), torch.randint(0, 64, (3, 6))
SHAPE = np.array([3, 6], np.uint32)
CONV = {"x": X, "weight": KERNEL, "groups": 2}


def packed(numbers, width):
    whole = sum(int(number) << width * place for place, number in enumerate(numbers.flatten()))
    return np.frombuffer(whole.to_bytes(-(-numbers.numel() * width // 8), "little"), np.uint8)


# The op, its arguments, and PyTorch's answer.
CASES = [
    *[(op, {"x": X}, getattr(torch, op)(X)) for op in ("abs", "cos", "erf", "exp", "floor", "sin", "square", "tanh")],
    *[(op, {"x": X}, getattr(F, op)(X)) for op in ("gelu", "relu", "sigmoid", "silu")],
    *[(op, {"x": POSITIVE}, getattr(torch, op)(POSITIVE)) for op in ("log", "sqrt")],
    *[
        (op, {"x": X, "y": Y}, getattr(torch, op)(X, Y))
        for op in ("greater", "greater_equal", "less", "less_equal", "not_equal", "maximum", "minimum")
    ],
    *[(op, {"x": X, "y": SIX[0]}, getattr(torch, op)(X, SIX[0])) for op in ("add", "mul", "sub")],
    *[(op, {"x": X > 0, "y": Y > 0}, getattr(torch, op)(X > 0, Y > 0)) for op in ("logical_and", "logical_or")],
    ("band_part", {"x": X, "lower": 1, "upper": 2}, X.triu(-1).tril(2)),
    ("band_part", {"x": X, "lower": -1, "upper": 0}, X.tril()),
    (
        "batch_norm",
        {"x": X, "mean": FOUR[0], "variance": FOUR[1], "gamma": FOUR[2], "beta": FOUR[3], "epsilon": 0.1},
        F.batch_norm(X, *FOUR, eps=0.1),
    ),
    ("cast", {"x": X * 3, "dtype": "int32"}, (X * 3).int()),
    ("cast", {"x": X, "dtype": "fp16"}, X.half()),
    ("cast", {"x": X.relu(), "dtype": "bool"}, X.relu().bool()),
    ("clip", {"x": X, "alpha": -0.5, "beta": 1.0}, X.clamp(-0.5, 1)),
    ("concat", {"values": [X, Y], "axis": -2}, torch.cat([X, Y], -2)),
    ("concat", {"values": [X], "axis": 0}, X),
    ("concat", {"values": [1, 2], "axis": 0}, torch.tensor([1, 2])),
    (
        "constexpr_affine_dequantize",
        {"quantized_data": STEPS, "zero_point": STEPS[:, 0], "scale": FOUR[0, :3], "axis": 0},
        torch._make_per_channel_quantized_tensor(STEPS, FOUR[0, :3], STEPS[:, 0].long(), 0).dequantize(),
    ),
    ("constexpr_lut_to_dense", {"lut": PALETTE, "indices": packed(KEYS, 6), "shape": SHAPE}, PALETTE[KEYS]),
    (
        "constexpr_sparse_to_dense",
        {"nonzero_data": MATRIX[MATRIX > 0], "mask": packed(MATRIX > 0, 1), "shape": SHAPE},
        MATRIX.relu(),
    ),
    ("conv", {**CONV, "dilations": [1, 2]}, F.conv2d(X, KERNEL, groups=2, dilation=(1, 2))),
    (
        "conv",
        {**CONV, "bias": SIX[0], "strides": [2, 1], "pad_type": "custom", "pad": [0, 1, 2, 3]},
        F.conv2d(F.pad(X, (2, 3, 0, 1)), KERNEL, SIX[0], (2, 1), groups=2),
    ),
    ("conv", {"x": X, "weight": KERNEL[:4, :1], "groups": 4}, F.conv2d(X, KERNEL[:4, :1], groups=4)),
    (
        "conv_transpose",
        {"x": X, "weight": KERNEL[:4], "groups": 2, "strides": [2, 3], "dilations": [2, 1], "bias": FOUR[0]},
        F.conv_transpose2d(X, KERNEL[:4], FOUR[0], (2, 3), groups=2, dilation=(2, 1)),
    ),
    ("constexpr_cast", {"source_val": MATRIX.half(), "output_dtype": "fp32"}, MATRIX.half()),
    ("cumsum", {"x": X, "axis": 2}, X.cumsum(2)),
    ("equal", {"x": X, "y": Y}, X == Y),
    ("expand_dims", {"x": MATRIX, "axes": [0, -1]}, MATRIX[None, ..., None]),
    ("fill", {"shape": [2, 3], "value": 1.5}, torch.full((2, 3), 1.5)),
    ("fill_like", {"ref_tensor": X, "value": 1.5}, torch.full_like(X, 1.5)),
    ("floor_div", {"x": X, "y": 0.25}, X // 0.25),
    ("gather", {"x": X, "indices": PICKS[0], "axis": 2}, X[:, :, PICKS[0]]),
    ("gather", {"x": X, "indices": PICKS[:, 0], "axis": 1, "batch_dims": 1}, X[[[0], [1]], PICKS[:, 0]]),
    ("gather_along_axis", {"x": X[:, :3, :, 0], "indices": PICKS, "axis": 2}, X[:, :3, :, 0].gather(2, PICKS)),
    ("gather_nd", {"x": X[0], "indices": PICKS}, X[0][PICKS[..., 0], PICKS[..., 1]]),
    ("gather_nd", {"x": X, "indices": PICKS, "batch_dims": 1}, X[[[0], [1]], PICKS[..., 0], PICKS[..., 1]]),
    ("gelu", {"x": X, "mode": "TANH_APPROXIMATION"}, F.gelu(X, approximate="tanh")),
    ("gelu", {"x": X, "mode": "SIGMOID_APPROXIMATION"}, X * torch.sigmoid(1.702 * X)),
    ("identity", {"x": X}, X),
    ("inverse", {"x": POSITIVE, "epsilon": 0.5}, (POSITIVE + 0.5).reciprocal()),
    (
        "layer_norm",
        {"x": X, "axes": [-1], "gamma": SIX[0], "beta": SIX[1], "epsilon": 0.1},
        F.layer_norm(X, [6], *SIX, eps=0.1),
    ),
    ("layer_norm", {"x": X, "axes": [2, 3]}, F.layer_norm(X, [5, 6])),
    ("linear", {"x": X[0], "weight": MATRIX, "bias": SIX[0, :3]}, F.linear(X[0], MATRIX, SIX[0, :3])),
    ("logical_not", {"x": X > 0}, X <= 0),
    ("matmul", {"x": X, "y": Y, "transpose_x": True}, X.mT @ Y),
    ("matmul", {"x": X, "y": Y, "transpose_y": True}, X @ Y.mT),
    ("non_zero", {"x": MATRIX.relu()}, MATRIX.relu().nonzero()),
    ("pad", {"x": X, "pad": [0, 1, 2, 3], "constant_val": 2.0}, F.pad(X, (2, 3, 0, 1), value=2)),
    *[("pad", {"x": X, "pad": [0, 1, 2, 3], "mode": m}, F.pad(X, (2, 3, 0, 1), m)) for m in ("reflect", "replicate")],
    ("pow", {"x": POSITIVE, "y": Y}, POSITIVE**Y),
    ("range_1d", {"start": 1, "end": 9, "step": 3}, torch.arange(1, 9, 3)),
    ("real_div", {"x": X, "y": POSITIVE}, X / POSITIVE),
    ("reduce_argmax", {"x": (X > 0).int(), "axis": 1}, (X > 0).int().argmax(1)),
    ("reduce_l2_norm", {"x": X, "axes": [1], "keep_dims": True}, X.norm(dim=1, keepdim=True)),
    ("reduce_max", {"x": X, "axes": [1]}, X.amax(1)),
    ("reduce_mean", {"x": X, "axes": [1, -1], "keep_dims": True}, X.mean((1, -1), True)),
    ("reduce_min", {"x": X, "axes": [-1]}, X.amin(-1)),
    ("reduce_argmin", {"x": X, "axis": 1}, X.argmin(1)),
    ("reduce_prod", {"x": X, "axes": [1]}, X.prod(1)),
    ("reduce_sum_square", {"x": X, "axes": [1]}, X.square().sum(1)),
    ("logical_xor", {"x": X > 0, "y": Y > 0}, (X > 0) ^ (Y > 0)),
    ("mod", {"x": KEYS, "y": 5}, KEYS % 5),
    ("slice_by_size", {"x": MATRIX, "begin": [1, 2], "size": [2, -1]}, MATRIX[1:3, 2:]),
    (
        "einsum",
        {"values": [X, Y.permute(0, 3, 2, 1)], "equation": "nchw,nwhu->nchu"},
        torch.einsum("nchw,nuhw->nchu", X, Y),
    ),
    ("reduce_sum", {"x": X}, X.sum()),
    ("reshape", {"x": X, "shape": [0, -1, 3, 2]}, X.reshape(2, -1, 3, 2)),
    ("rsqrt", {"x": POSITIVE, "epsilon": 0.5}, (POSITIVE + 0.5).rsqrt()),
    (
        "scatter_nd",
        {"data": MATRIX, "indices": [[2], [0]], "updates": SIX, "mode": "update"},
        MATRIX.index_put((torch.tensor([2, 0]),), SIX),
    ),
    ("select", {"cond": X > 0, "a": Y, "b": 2.0}, torch.where(X > 0, Y, 2.0)),
    ("shape", {"x": X}, torch.tensor(X.shape)),
    ("slice_by_index", {"x": MATRIX, "begin": [1, 0], "end": [3, -1], "stride": [1, 2]}, MATRIX[1:3, 0:-1:2]),
    (
        "slice_by_index",
        {
            "x": X[0],
            "begin": [-1, 2, 2],
            "end": [0, 3, 3],
            "begin_mask": [False, True, False],
            "end_mask": [False, False, True],
            "squeeze_mask": [True, False, False],
        },
        X[0, -1, :3, 2:],
    ),
    ("softmax", {"x": X * 100, "axis": 1}, (X * 100).softmax(1)),
    ("split", {"x": X, "axis": -1, "num_splits": 3}, X.chunk(3, -1)),
    ("split", {"x": X, "axis": 2, "split_sizes": [1, 4]}, X.split([1, 4], 2)),
    ("squeeze", {"x": X[:1, :1], "axes": [1]}, X[:1, 0]),
    ("stack", {"values": [X, Y], "axis": 1}, torch.stack([X, Y], 1)),
    ("tile", {"x": MATRIX, "reps": [2, 3]}, MATRIX.repeat(2, 3)),
    ("transpose", {"x": X, "perm": [0, 2, 3, 1]}, X.permute(0, 2, 3, 1)),
    (
        "upsample_nearest_neighbor",
        {"x": X, "scale_factor_height": 2, "scale_factor_width": 3},
        F.interpolate(X, scale_factor=(2, 3)),
    ),
]
LOW, SCALES, PALETTES = STEPS // 16, FOUR[:3, :2], torch.randn(3, 1, 8, 1)
CAUSAL = torch.ones(5, 5).tril() > 0
IOS_18_CASES = [
    (
        "constexpr_blockwise_shift_scale",
        {"data": LOW.numpy().astype(types.np_int4_dtype), "scale": SCALES},
        LOW * SCALES.repeat_interleave(3, 1),
    ),
    (
        "constexpr_blockwise_shift_scale",
        {"data": STEPS, "scale": SCALES, "offset": STEPS[:, :2]},
        (STEPS.int() - STEPS[:, :2].repeat_interleave(3, 1)) * SCALES.repeat_interleave(3, 1),
    ),
    (
        "constexpr_lut_to_dense",
        {"indices": (KEYS % 8).numpy().astype(types.np_uint3_dtype), "lut": PALETTES},
        PALETTES[:, 0, :, 0].gather(1, KEYS % 8),
    ),
    ("gather", {"x": X, "indices": PICKS[0], "axis": 2, "validate_indices": True}, X[:, :, PICKS[0]]),
    *[
        (
            "scaled_dot_product_attention",
            {"query": X, "key": Y, "value": POSITIVE, "attn_mask": mask},
            F.scaled_dot_product_attention(X, Y, POSITIVE, mask),
        )
        for mask in (None, CAUSAL, X[0, 0, :, :5])
    ],
    (
        "slice_update",
        {"x": MATRIX, "update": SIX, "begin": [1, 0], "end": [3, 6]},
        torch.cat([MATRIX[:1], SIX]),
    ),
]


def as_numpy(value):
    if isinstance(value, torch.Tensor):
        return (value.int() if value.dtype == torch.int64 else value).contiguous().numpy()
    return [as_numpy(item) for item in value] if isinstance(value, list) else value


def converted(body, dtype=types.fp32, target=ct.target.macOS13):
    """No pass runs, so ops are stored as they are written, not folded."""
    source = mb.program([mb.TensorSpec((1,), dtype)], opset_version=target)(body)
    settings = {"minimum_deployment_target": target, "compute_precision": ct.precision.FLOAT32}
    return ct.convert(source, pass_pipeline=ct.PassPipeline.EMPTY, skip_model_load=True, **settings)


def run(model, inputs, spec=None):
    graph = read(spec or model.get_spec(), Path(model.weights_dir))
    return [op.type for op in graph.ops], evaluate(graph, inputs, as_stored(graph))


def test_every_op_has_a_case():
    traced = runpy.run_path(str(Path(__file__).with_name("test_emulator_ops.py")))["CASES"]
    assert {case[0] for case in (*CASES, *IOS_18_CASES, *traced)} == set(OPS)


@pytest.mark.parametrize(
    ("op", "arguments", "expected", "target"),
    [
        pytest.param(*case, target, id=case[0])
        for cases, target in ((CASES, ct.target.macOS13), (IOS_18_CASES, ct.target.iOS18))
        for case in cases
    ],
)
def test_op_agrees_with_pytorch(op, arguments, expected, target):
    def body(unused):
        results = getattr(mb, op)(**{key: as_numpy(value) for key, value in arguments.items()})
        results = results if isinstance(results, (list, tuple)) else [results]
        return [mb.cast(x=result, dtype="fp32") for result in results]

    ops, outputs = run(converted(body, target=target), {"unused": np.zeros(1)})
    assert op in ops
    actual = list(outputs.values())
    expected = expected if isinstance(expected, tuple) else (expected,)
    assert [np.atleast_1d(item).shape for item in actual] == [torch.atleast_1d(item).shape for item in expected]
    for ours, theirs in zip(actual, expected):
        np.testing.assert_allclose(ours, theirs.float().numpy(), rtol=1e-5, atol=1e-5)


def test_each_result_is_rounded_to_fp16():
    big = np.float16(2048)
    model = converted(lambda x: mb.sub(x=mb.add(x=x, y=big), y=big, name="y"), types.fp16)
    assert run(model, {"x": np.array([2.5])})[1]["y"] == (torch.tensor(2.5).half() + 2048) - 2048 == 2


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda op: op.inputs["slope"].CopyFrom(op.inputs["x"]), "no such form of gather"),
        (lambda op: setattr(op.outputs[0].type.tensorType.dimensions[0].constant, "size", 3), "declares"),
        (lambda op: None, "out of bounds"),
    ],
)
def test_what_the_emulator_cannot_follow_is_not_evaluated(damage, reason):
    model = converted(lambda x: mb.gather(x=np.ones(2, "f"), indices=mb.cast(x=x, dtype="int32")))
    spec = model.get_spec()
    function = spec.mlProgram.functions["main"]
    damage(function.block_specializations[function.opset].operations[-1])
    with pytest.raises(NotEvaluated, match=reason):
        run(model, {"x": np.array([5 if reason == "out of bounds" else 0])}, spec)
