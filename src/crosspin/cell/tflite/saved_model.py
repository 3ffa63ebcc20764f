"""A SavedModel with its samples, and the ways to convert and run it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tensorflow as tf

from crosspin.cell.tflite.samples import UnusableInput, describe, fit

DEFAULT_SIGNATURE = "serving_default"


class SavedModel:
    def __init__(self, folder: Path, arrays: dict[str, Any]) -> None:
        self.folder = str(folder)
        if not tf.saved_model.contains_saved_model(self.folder):
            raise UnusableInput(f"{folder} is no SavedModel: it holds no saved_model.pb.")
        self._loaded = tf.saved_model.load(self.folder)  # owns the variables, so it must outlive the function
        self.signature = _choose_signature(sorted(self._loaded.signatures))
        self._function = self._loaded.signatures[self.signature]
        specs = self._function.structured_input_signature[1]
        try:
            self.samples = fit(arrays, specs)
        except UnusableInput as error:
            raise UnusableInput(
                f"The samples do not fit the signature {self.signature}. {error} Expected {describe(specs)}, in an "
                f".npz file (--inputs) whose arrays' first axis counts samples. Got {describe(arrays) or 'none'}."
            ) from None

    def to_float32(self) -> bytes:
        return bytes(self._converter().convert())

    def to_int8(self, *, calibrate_only: bool = False) -> bytes:
        """With `calibrate_only`, stop before quantizing: the file is float32, with each tensor's measured range."""
        converter = self._converter()
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: iter(self.samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter._experimental_calibrate_only = calibrate_only
        return bytes(converter.convert())

    def run(self) -> list[dict[str, Any]]:
        """TensorFlow's own outputs, for each sample."""
        outputs = (self._function(**tf.nest.map_structure(tf.constant, sample)) for sample in self.samples)
        return [{name: tensor.numpy() for name, tensor in output.items()} for output in outputs]

    def run_converted(self, content: bytes) -> list[dict[str, Any]]:
        runner = tf.lite.Interpreter(model_content=content).get_signature_runner(self.signature)
        return [runner(**sample) for sample in self.samples]

    def _converter(self) -> Any:
        return tf.lite.TFLiteConverter.from_saved_model(self.folder, signature_keys=[self.signature])


def count_int8_tensors(content: bytes) -> int:
    tensors = tf.lite.Interpreter(model_content=content).get_tensor_details()
    return sum(tensor["dtype"] == tf.int8.as_numpy_dtype for tensor in tensors)


def _choose_signature(names: list[str]) -> str:
    if DEFAULT_SIGNATURE in names:
        return DEFAULT_SIGNATURE
    if len(names) != 1:
        raise UnusableInput(f"The model needs one signature, or one named {DEFAULT_SIGNATURE}. It has {names}.")
    return names[0]
