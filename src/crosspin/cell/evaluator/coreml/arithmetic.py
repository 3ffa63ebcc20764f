"""Elementwise ops and reductions. Parameters have the names that they have in the program."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from crosspin.cell.evaluator.graph import NotEvaluated


def erf(x: Any) -> Any:
    """Abramowitz and Stegun's formula 7.1.26, good to 1.5e-7. NumPy has no erf."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.sign(x) * (1 - series * np.exp(-x * x))


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def gelu(x: Any, mode: str = "EXACT") -> Any:
    if mode == "SIGMOID_APPROXIMATION":
        return x * sigmoid(1.702 * x)
    if mode == "TANH_APPROXIMATION":
        return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(x * 0.5**0.5))


def softmax(x: Any, axis: int = -1) -> Any:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def cumsum(x: Any, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Any:
    if exclusive or reverse:
        raise NotEvaluated("the emulator has no exclusive or reversed cumsum")
    return np.cumsum(x, axis)


def _unary(function: Any) -> Callable[..., Any]:
    return lambda x: function(x)


def _binary(function: Any) -> Callable[..., Any]:
    return lambda x, y: function(x, y)


def _reduction(function: Any) -> Callable[..., Any]:
    return lambda x, axes=None, keep_dims=False: function(
        x, axis=None if axes is None else tuple(axes), keepdims=bool(keep_dims)
    )


_UNARY = ("abs", "cos", "exp", "floor", "logical_not", "sin", "sqrt", "square", "tanh")
_BINARY = ("add", "equal", "greater", "greater_equal", "less", "less_equal", "not_equal", "maximum", "minimum")

OPS: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(np, name)) for name in _UNARY},
    **{name: _binary(getattr(np, name)) for name in (*_BINARY, "logical_and", "logical_or")},
    **{f"reduce_{name}": _reduction(getattr(np, name)) for name in ("max", "mean", "min", "sum")},
    "ceil": lambda x: np.ceil(x),
    "clip": lambda x, alpha, beta: np.clip(x, alpha, beta),
    "cumsum": cumsum,
    "einsum": lambda values, equation: np.einsum(str(equation), *values),
    "elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "erf": erf,
    "floor_div": _binary(np.floor_divide),
    "gelu": gelu,
    "inverse": lambda x, epsilon: 1 / (x + epsilon),
    "leaky_relu": lambda x, alpha: np.where(x > 0, x, alpha * x),
    "log": lambda x, epsilon: np.log(x + epsilon),
    "logical_xor": lambda x, y: np.logical_xor(x, y),
    "mod": lambda x, y: np.mod(x, y),
    "mul": _binary(np.multiply),
    "pow": _binary(np.power),
    "real_div": _binary(np.true_divide),
    "reduce_argmax": lambda x, axis=-1, keep_dims=False: np.argmax(x, axis, keepdims=bool(keep_dims)),
    "reduce_argmin": lambda x, axis=-1, keep_dims=False: np.argmin(x, axis, keepdims=bool(keep_dims)),
    "reduce_l2_norm": _reduction(lambda x, **where: np.sqrt(np.sum(x * x, **where))),
    "reduce_log_sum_exp": _reduction(np.logaddexp.reduce),
    "reduce_prod": _reduction(np.prod),
    "reduce_sum_square": _reduction(lambda x, **where: np.sum(x * x, **where)),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "round": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    "rsqrt": lambda x, epsilon: 1 / np.sqrt(x + epsilon),
    "select": lambda cond, a, b: np.where(cond, a, b),
    "sigmoid": sigmoid,
    "sigmoid_hard": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "sign": lambda x: np.sign(x),
    "silu": lambda x: x * sigmoid(x),
    "softmax": softmax,
    "softplus": lambda x: np.logaddexp(x, 0),
    "sub": _binary(np.subtract),
}
