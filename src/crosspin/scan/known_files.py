"""What a file's name or first bytes say about it: a model with a reader, a model without one, or no model."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    name: str
    why_unread: str = ""  # if empty, `name` is a reader's module


def _no_reader(name: str, what: str) -> Format:
    return Format(name, f"crosspin has no reader for {what}")


ARCHIVE = Format("archive", "an archive, which may hold a model: unpack it and scan the folder")
BACKUP = Format("backup", "named like a copy of a model: unpack it or give it back its suffix, and scan that")
COMPILED_COREML = Format("mlmodelc", "a compiled Core ML model: scan the .mlpackage or .mlmodel that it came from")
COMPRESSED = Format("compressed", "compressed data, which may be a model: unpack it and scan that")
EXECUTORCH = _no_reader("executorch-data", "ExecuTorch's .ptd files")
EXTERNAL_DATA = Format("data", "looks like weights, but no model in the scanned folder uses it")
GGML = _no_reader("ggml", "GGML, the format before GGUF")
HDF5 = _no_reader("hdf5", "HDF5 files")
LFS = Format("lfs", "a Git LFS pointer, not the data: fetch it with `git lfs pull`")
ONNX_TEXT = Format("onnx-text", "an ONNX model written as text: save it as .onnx and scan that")
ORT = Format("ort", "a model in ONNX Runtime's own format: scan the .onnx file that it came from")
OTHER = _no_reader("other", "this model format")
PICKLE = Format("pickle", "a pickle, which may hold a model: save its tensors as safetensors and scan those")
TENSORFLOW = _no_reader("tensorflow", "TensorFlow's graphs, SavedModels and checkpoints")
UNFINISHED = Format("download", "an unfinished download: finish it or delete it")
UNKNOWN = Format("unknown", "data of an unknown format, which may be weights")

UNFINISHED_SUFFIXES = {".aria2", ".crdownload", ".download", ".incomplete", ".part", ".partial"}
UNREAD_FOLDERS = {".mlmodelc": COMPILED_COREML, ".download": UNFINISHED, ".zarr": _no_reader("zarr", "Zarr arrays")}

_UNREAD_SUFFIXES = {
    ARCHIVE: ".7z .bz2 .gz .lz4 .lzma .mar .nemo .rar .tar .tgz .xz .zip .zst",
    COMPILED_COREML: ".mlmodelc .mil",
    EXECUTORCH: ".ptd",
    EXTERNAL_DATA: ".bias .onnx_data .weight .weights",
    GGML: ".ggml .ggmf .ggjt",
    HDF5: ".h5 .hdf5",
    ORT: ".ort",
    PICKLE: ".dill .joblib .pickle .pkl .sav .z",
    TENSORFLOW: ".pb",
    _no_reader("keras", "Keras models"): ".keras",
    _no_reader("msgpack", "MessagePack, as Flax writes it"): ".flax .msgpack",
    _no_reader("paddle", "PaddlePaddle models"): ".pdiparams .pdmodel .pdopt .pdparams",
    _no_reader("tensorrt", "TensorRT engines"): ".engine .plan .trt",
    ONNX_TEXT: ".onnxjson .onnxtext .onnxtxt",
    _no_reader("text", "models written as Protobuf text"): ".pbtxt .prototxt .textproto .txtpb",
    OTHER: """.armnn .caffemodel .cbm .distcp .dlc .hef .litertlm .llamafile .mlir .mlirbc .mnn .mpk .neff .nnef .ocdbt
        .f16 .f32 .mat .om .params .ply .pmml .pt2 .ptl .rknn .skops .t7 .task .tensors .ubj .uff .vmfb .xmodel""",
}
UNREAD_BY_SUFFIX = {suffix: found for found, suffixes in _UNREAD_SUFFIXES.items() for suffix in suffixes.split()}
UNREAD_BY_NAME = {
    re.compile(r".*\.data-\d+-of-\d+|variables\.index|.*\.ckpt(-\d+)?\.(index|meta)"): TENSORFLOW,
    re.compile(r"(saved_model|graph)\.pbtxt"): TENSORFLOW,
    re.compile(r".*\.onnx[._]data(_\d+)?|onnx__\w+"): EXTERNAL_DATA,
    re.compile(r"\.zarray|zarr\.json"): UNREAD_FOLDERS[".zarr"],
    re.compile(r".*\.icloud"): Format("icloud", "a placeholder for a file in iCloud: download it in the Finder"),
    re.compile(r"sha256-[0-9a-f]+-partial"): UNFINISHED,  # Ollama's
}
# Models have these suffixes, or none, but so do text files.
UNREAD_IF_BINARY = {"": UNKNOWN, ".raw": UNKNOWN, ".dat": UNKNOWN, ".data": EXTERNAL_DATA, ".model": UNKNOWN}

ZIP_SIGNATURE = b"PK\x03\x04"
_SIGNATURES = {
    rb"GGUF[\x00-\x09]": Format("gguf"),
    rb"\x93NUMPY": Format("numpy"),
    rb"....TFL3": Format("tflite"),
    rb'....\x00{4}\{\s*["}]': Format("safetensors"),
    rb"\x80[\x02-\x05](\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19": Format("pytorch"),  # before 1.6
    # Protobuf has no signature. Both start with a version; then ONNX names its producer and Core ML its inputs.
    rb"\x08[\x03-\x14](\x12\x00|\x12[\x01-\x7f][ -~]{2}|(\x28.)?\x3a[\x80-\xff]{0,4}.[\x0a\x12])": Format("onnx"),
    rb"\x08[\x03-\x14](\x1a[\x01-\x7f][ -~]|[\x22\x32][\x01-\x7f][ -~]{2}|\x3a[\x80-\xff]{0,4}.\x2a)": Format("onnx"),
    rb"\x08[\x01-\x14]\x12[\x80-\xff]{0,3}[\x01-\x7f][\x0a\x52\xa2]": Format("coreml"),
    rb"\x89HDF\r\n": HDF5,
    rb"....ET\d\d.{0,24}\x00": Format("executorch"),
    rb"....FT\d\d.{0,24}\x00": EXECUTORCH,
    rb"....ORTM": ORT,
    rb"lmgg|fmgg|tjgg": GGML,
    rb"\x80[\x02\x03][(\]c}]|\x80[\x04\x05]\x95": PICKLE,
    rb"\([dl]p[01]\n|c(copy_reg|numpy[\w.]*)\n_reconstruct": PICKLE,  # protocol 0, which is text
    rb"(\xef\xbb\xbf)?(<\?xml[^>]*>)?\s*<net\s": Format("openvino"),
    rb'\{\s*"ir_?[vV]ersion"|<?\s*ir_version: ?\d': ONNX_TEXT,
    rb"7767517\s": _no_reader("ncnn", "ncnn models"),
    rb'\{\s*"learner"\s*:|tree\r?\nversion=': _no_reader("trees", "XGBoost and LightGBM models"),
}
SIGNATURES = {re.compile(pattern, re.DOTALL): found for pattern, found in _SIGNATURES.items()}
ARCHIVE_SIGNATURE = re.compile(rb"PK\x03\x04|\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a")
# zlib, LZ4, LZMA, Unix compress, Snappy and joblib's first format. They are short, so text can start like some.
COMPRESSED_SIGNATURE = re.compile(rb"x[\x01\x5e\x9c\xda]|\x04\x22M\x18|\]\x00\x00|\x1f\x9d|\xff\x06\x00\x00sNaPpY|ZF0x")

_COMPANION_SUFFIXES = """
    cfg csv html ini ipynb jinja js json jsonl lock log md metadata py pyc rst sh tiktoken toml tsv txt xml yaml yml
    avif bmp gif heic ico jpeg jpg png psd svg tif tiff webp  avi flac m4a mkv mov mp3 mp4 ogg opus wav webm
    docx odt pdf pptx xlsx  otf ttf woff woff2  arrow db parquet sqlite  a dll dylib exe jar o pyd so whl  spm
    crc sig
"""
COMPANION_NAME = re.compile(
    rf".*\.({'|'.join(_COMPANION_SUFFIXES.split())})(\.gz)?"
    r"|(tokenizer|spiece|spm|sentencepiece|vocab|merges)(\.bpe)?\.(model|bin)(\.v\d+)?"
    r"|events\.out\.tfevents\..*|.*\.so(\.\d+)+|\.ds_store|fingerprint\.pb|keras_metadata\.pb|config\.pbtxt"
)
# A SentencePiece vocabulary (a piece, then its score), programs for Linux and macOS, pictures and databases.
COMPANION_SIGNATURE = re.compile(
    rb"\n.\n.[<\[][ -~]{1,30}\x15|\x7fELF|\xcf\xfa\xed\xfe|\x89PNG|\xff\xd8\xff|SQLite format", re.DOTALL
)
