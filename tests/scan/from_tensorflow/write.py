"""Writes the models beside this file. Run it with TensorFlow installed; they came from tensorflow-cpu 2.15.1."""

from pathlib import Path

import numpy as np
import tensorflow as tf


def dense_mish(bias=1.0, weight=0.5, calibrated=False):
    weights, biases = np.full((8, 8), 0.1, np.float32), np.zeros(8, np.float32)
    weights[1, 2], biases[3] = weight, bias

    @tf.function(input_signature=[tf.TensorSpec((1, 8))])
    def forward(x):
        hidden = x @ weights + biases
        return hidden * tf.tanh(tf.nn.softplus(hidden))

    module = tf.Module()
    module.forward = forward
    converter = tf.lite.TFLiteConverter.from_concrete_functions([forward.get_concrete_function()], module)
    if calibrated:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([np.full((1, 8), level, np.float32)] for level in range(3))
    return converter


ranges = dense_mish(bias=100, calibrated=True)
ranges._experimental_calibrate_only = True
trailing = dense_mish(weight=np.nan)
trailing._experimental_use_buffer_offset = True
for name, converter in {"ranges": ranges, "trailing_nan": trailing, "int8": dense_mish(calibrated=True)}.items():
    Path(__file__).with_name(f"{name}.tflite").write_bytes(converter.convert())
