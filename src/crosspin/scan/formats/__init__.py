"""Each format is a module here with `read(path) -> Iterator[Tensor | Unread]`, which raises BadInput on damage.

If a format keeps its weights in other files, its module also has `data_files(path) -> set[Path]`.
"""

MODULE_BY_SUFFIX = {
    ".mlpackage": "coreml",
    ".mlmodel": "coreml",
    ".onnx": "onnx",
    ".safetensors": "safetensors",
    ".tflite": "tflite",
    ".pte": "executorch",
    ".gguf": "gguf",
    ".npy": "numpy",
    ".npz": "numpy",
    ".bin": "pytorch",
    ".ckpt": "pytorch",
    ".pt": "pytorch",
    ".pth": "pytorch",
}
FOLDER_SUFFIXES = {".mlpackage"}
SUFFIXES = ", ".join([*MODULE_BY_SUFFIX, "OpenVINO's .xml"])  # which only its content tells from other XML
