"""A block of FastSpeech2: self-attention, then convolutions around mish, each with a residual and a layer norm.

It is made of plain ops, so that the change from Keras 2 to Keras 3 takes no part in a result.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

FRAMES, WIDTH, KERNEL, SAMPLES = 12, 32, 3, 32  # dynamic-range quantization skips weights of under 1,024 elements
# The converter writes softplus as log(1 + exp(x)), and exp leaves float32 above about 88.7.
OVERFLOWING_BIAS = 100.0


def save(folder: Path, *, overflow: bool) -> None:
    """Write the block as a SavedModel. With `overflow` one bias is large, and nothing else differs."""
    random = np.random.RandomState(0)

    def weight(*shape: int) -> Any:
        return (random.standard_normal(shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)

    query, key, value = (weight(WIDTH, WIDTH) for _ in range(3))
    expand, contract = (weight(KERNEL, WIDTH, WIDTH) for _ in range(2))
    expand *= 0.25  # keeps exp within what 8 bits resolve
    bias = 0.1 * weight(WIDTH)
    if overflow:
        bias[0] = OVERFLOWING_BIAS

    def block(frames: Any) -> dict[str, Any]:
        with tf.name_scope("attention"):
            scores = tf.matmul(frames @ query, frames @ key, transpose_b=True) * WIDTH**-0.5
            attended = _layer_norm(frames + tf.nn.softmax(scores) @ (frames @ value))
        with tf.name_scope("feed_forward"):
            hidden = _mish(tf.nn.conv1d(attended, expand, 1, "SAME") + bias)
            return {"encoded": _layer_norm(attended + tf.nn.conv1d(hidden, contract, 1, "SAME"))}

    module = tf.Module()
    module.block = tf.function(block, [tf.TensorSpec((1, FRAMES, WIDTH), name="frames")], autograph=False)
    tf.saved_model.save(module, str(folder), signatures=module.block)


def samples() -> dict[str, Any]:
    return {"frames": np.random.RandomState(1).standard_normal((SAMPLES, 1, FRAMES, WIDTH)).astype(np.float32)}


def _mish(values: Any) -> Any:
    with tf.name_scope("mish"):
        return values * tf.tanh(tf.math.softplus(values))


def _layer_norm(values: Any) -> Any:
    mean, variance = tf.nn.moments(values, axes=[-1], keepdims=True)
    return (values - mean) * tf.math.rsqrt(variance + 1e-5)
