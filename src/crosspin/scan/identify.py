"""Decide which reader a path goes to, why it stays unread, or that it is no model."""

import os
import re
import zipfile
import zlib
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan import known_files as known
from crosspin.scan import shards
from crosspin.scan.files import LFS_POINTER, ZIP_ERRORS
from crosspin.scan.formats import FOLDER_SUFFIXES, MODULE_BY_SUFFIX
from crosspin.scan.known_files import Format

HEAD_BYTES = 512
LARGE_BYTES = 1 << 20  # from this size on, binary data that nothing explains may be weights
SHARED_SUFFIXES = {".bin", ".ckpt"}  # PyTorch is only one of many that write these
PROTOBUF_FORMATS = {"coreml", "onnx"}  # these can start alike, so between them the suffix decides
_PIPELINE_MODEL = re.compile(r'"(\w{1,99})"\s*:\s*\[\s*"\w+"\s*,\s*"(?:\w*Model\w*|Autoencoder\w*)"')
_SUFFIX = re.compile(r"\.[a-z0-9]+", re.IGNORECASE)
NOT_TEXT = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")


def identify(path: Path) -> Format | None:
    if not path.exists():
        return _absent(path)
    if path.is_dir():
        return _folder(path)
    if not path.is_file():  # opening a pipe would hang
        return _by_name(path)
    if path.suffix.lower() in known.UNFINISHED_SUFFIXES and not _is_companion(path):
        return known.UNFINISHED
    if shards.is_index(path):
        return _missing_shards([shard.name for shard in shards.named_by(path) if not shard.exists()])
    if path.name == "model_index.json":
        return _missing_components(path.parent)
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return _by_signature(path, head) or _without_signature(path, head)


def _absent(path: Path) -> Format | None:
    if path.is_symlink():
        if known.COMPANION_NAME.fullmatch(path.name.lower()) and not shards.is_index(path):
            return None
        return Format("link", f"a link to {path.readlink()}, which is missing")
    if gap := _missing_shards(shards.missing_from_set(path)):
        return gap
    raise BadInput("no such file or folder")


def _missing_shards(names: list[str]) -> Format | None:
    if not names:
        return None
    if len(names) == 1:
        return Format("shards", f"the shard {names[0]} is missing")
    return Format("shards", f"{len(names):,} shards are missing, from {names[0]} to {names[-1]}")


def _missing_components(pipeline: Path) -> Format | None:
    """In a diffusers pipeline, only the parts that have weights have a `config.json`."""
    parts = sorted(config.parent for config in pipeline.glob("*/config.json"))
    bare = [part.name for part in parts if has_only_companions(part)]
    named = _PIPELINE_MODEL.findall((pipeline / "model_index.json").read_text(encoding="utf-8", errors="replace"))
    bare += [name for name in named if not (pipeline / name).exists()]
    return Format("pipeline", f"the weights of {', '.join(bare)} are missing") if bare else None


def has_only_companions(folder: Path) -> bool:
    return all(map(_is_companion, folder.iterdir()))


def _folder(path: Path) -> Format | None:
    suffix = path.suffix.lower()
    if suffix in FOLDER_SUFFIXES:
        return Format(MODULE_BY_SUFFIX[suffix])
    if suffix in known.UNREAD_FOLDERS:
        return known.UNREAD_FOLDERS[suffix]
    os.scandir(path).close()  # a folder that cannot be listed may hide models, so that is an error
    return None


def _by_signature(path: Path, head: bytes) -> Format | None:
    if head.startswith(known.ZIP_SIGNATURE):
        return _by_members(path)
    found = next((found for pattern, found in known.SIGNATURES.items() if pattern.match(head)), None)
    if found and {found.name, MODULE_BY_SUFFIX.get(path.suffix.lower())} == PROTOBUF_FORMATS:
        return None
    return found


def _by_members(path: Path) -> Format | None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except ZIP_ERRORS:
        return None  # the suffix decides, and a reader then reports the damage
    if any(name.partition("/")[2] == "data.pkl" for name in names):
        return Format("pytorch")
    if names and all(name.endswith(".npy") for name in names):
        return Format("numpy")
    return None


def _without_signature(path: Path, head: bytes) -> Format | None:
    suffix = path.suffix.lower()
    if _is_companion(path):
        return known.COMPRESSED if _inflates_to_a_model(head) else None
    if suffix in SHARED_SUFFIXES and head and not head.startswith((known.ZIP_SIGNATURE, LFS_POINTER)):
        return known.UNKNOWN
    if found := _by_name(path):
        return found
    if head.startswith(LFS_POINTER):
        return known.LFS
    if known.ARCHIVE_SIGNATURE.match(head):
        return known.ARCHIVE
    if _is_text(head) or known.COMPANION_SIGNATURE.match(head):
        return None
    if head[257:262] == b"ustar":
        return known.ARCHIVE
    if known.COMPRESSED_SIGNATURE.match(head):
        return known.COMPRESSED
    if path.stat().st_size >= LARGE_BYTES:
        return known.UNKNOWN
    return known.UNREAD_IF_BINARY.get(suffix) or _by_earlier_name(path)


def _inflates_to_a_model(head: bytes) -> bool:
    """Whether gzip or zlib data starts with a model's signature, as XGBoost's `model.json.gz` does."""
    try:
        inner = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, HEAD_BYTES)  # 32: either header
    except zlib.error:
        return False
    return any(pattern.match(inner) for pattern in known.SIGNATURES)


def _by_earlier_name(path: Path) -> Format | None:
    """Recognise a model's name with something added to it, as in `m.pb.1`, `m.bin~` or `m.onnx.br`."""
    for suffix in reversed(list(_SUFFIX.finditer(path.name))):
        earlier = path.with_name(path.name[: suffix.end()])
        if _is_companion(earlier):
            return None
        if _by_name(earlier) or suffix[0].lower() in known.UNREAD_IF_BINARY:
            return known.BACKUP
    return None


def _is_text(head: bytes) -> bool:
    return not NOT_TEXT.search(head.decode(errors="replace")[:-1])  # the last letter may have been cut in two


def _is_companion(path: Path) -> bool:
    if path.name.startswith("._"):  # macOS keeps a file's attributes under its name with this prefix
        return True
    if path.suffix == ".pth" and path.parent.name == "site-packages":  # a list of import paths
        return True
    return bool(known.COMPANION_NAME.fullmatch(path.name.lower()))


def _by_name(path: Path) -> Format | None:
    suffix = path.suffix.lower().partition("?")[0]  # wget keeps the address's query in the name
    if suffix in MODULE_BY_SUFFIX:
        return Format(MODULE_BY_SUFFIX[suffix])
    for pattern, found in known.UNREAD_BY_NAME.items():
        if pattern.fullmatch(path.name.lower()):
            return found
    return known.UNREAD_BY_SUFFIX.get(suffix)
