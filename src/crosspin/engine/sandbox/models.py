"""Keeps the model files that a run downloaded, or each run would fetch gigabytes again. Nothing else is kept."""

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from crosspin.engine.environments.model import under

# From the cache's folder. Both libraries give a download its name only once it is whole.
_DOWNLOADED_FILE = re.compile(
    r"models--[^/]+/(blobs/[0-9a-f]{40,64}|refs/.+)"  # the hub's
    r"|[^/]+\.(pth|pt|bin|ckpt|safetensors|onnx|tar|zip|th)"  # torch's
)
_SNAPSHOT_LINK = re.compile(r"models--[^/]+/snapshots/[0-9a-f]{40}/.+")


def model_caches(variables: Mapping[str, str]) -> list[Path]:
    """Find the folders that the hub's client and torch download to, under these variables."""
    if "HOME" not in variables:
        return []
    caches = Path(variables.get("XDG_CACHE_HOME") or Path(variables["HOME"], ".cache"))
    hub = [variables.get(name) for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "TRANSFORMERS_CACHE")]
    folders = [
        Path(variables.get("HF_HOME") or caches / "huggingface", "hub"),
        Path(variables.get("TORCH_HOME") or caches / "torch", "hub", "checkpoints"),
        *map(Path, filter(None, hub)),
    ]
    return [folder.resolve() for folder in folders if folder.is_absolute()]


def keep_models(written: Path, variables: Mapping[str, str], moved: Collection[Path]) -> None:
    """Add the run's downloads to the real caches. No file that is there already is replaced or removed.

    A checkpoint counts only if it was `moved` to its name: one that was written there may be half done, or computed.
    """
    for cache in model_caches(variables):
        top = under(written, cache)
        if top.resolve() != top:  # a link to the real one
            continue
        paths = [Path(folder, name) for folder, _, names in os.walk(top) for name in names]
        # A link or a ref that came before its file would tell a run beside this one that the file is there.
        for path in sorted(paths, key=lambda path: ("blobs" not in path.parts, "refs" in path.parts)):
            target = cache / path.relative_to(top)
            is_new = not os.path.lexists(target) and (cache.name != "checkpoints" or target in moved)
            if is_new and _is_download(path, path.relative_to(top).as_posix(), cache):
                with contextlib.suppress(OSError):  # then the next run downloads it again
                    _add(path, target)


def _is_download(path: Path, name: str, cache: Path) -> bool:
    if path.is_symlink():
        return bool(_SNAPSHOT_LINK.fullmatch(name)) and path.readlink().parent.name == "blobs"
    is_in_place = name.startswith("models--") or cache.name == "checkpoints"
    return path.is_file() and is_in_place and bool(_DOWNLOADED_FILE.fullmatch(name))


def _add(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        shutil.move(path, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
