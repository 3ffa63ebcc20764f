"""Quantize the weights alone, so that no activation needs a calibrated range.

The file is about as small as a full-integer one, but it computes in float32 between layers, so integer-only
accelerators cannot run it.
"""

from __future__ import annotations

import tensorflow as tf


def quantize_dynamic_range(saved_model_dir: str, signature: str = "serving_default") -> bytes:
    converter = tf.lite.TFLiteConverter.from_saved_model(saved_model_dir, signature_keys=[signature])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]  # and no representative_dataset
    return bytes(converter.convert())
