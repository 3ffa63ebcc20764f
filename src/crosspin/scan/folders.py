"""Find everything under a folder that looks like a model."""

import importlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan import shards
from crosspin.scan.files import real_path
from crosspin.scan.formats import FOLDER_SUFFIXES, MODULE_BY_SUFFIX
from crosspin.scan.identify import identify
from crosspin.scan.known_files import UNFINISHED, UNKNOWN, UNREAD_FOLDERS, Format

# In .no_exist, the hub's cache has an empty file for each name that a repository lacks.
SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".no_exist", "__MACOSX"}
SKIPPED_FOLDERS |= {"__pycache__", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
PACKAGE_SUFFIXES = {*FOLDER_SUFFIXES, *UNREAD_FOLDERS}


def model_files(folder: Path) -> Iterator[Path]:
    """What to pass to `scan_file`, in a fixed order: models, lookalikes, and the paths of missing shards.

    A package is one model. A file that holds another model's weights is left out.
    """
    entries = list(_walk(folder))
    blobs = _linked_blobs(entries)
    formats = {path: found for path in entries if not _is_among(path, blobs) and (found := _format(path))}
    # A model's weights can have any name, so whatever is not plainly a model of its own may be such a file.
    doubtful = [path for path, found in formats.items() if not _is_plain(path, found)]
    used = _data_files(formats) if doubtful else set()
    models = set(formats) - {path for path in doubtful if real_path(path) in used}
    gaps = shards.gaps(path for path in sorted(models) if formats[path] != UNFINISHED)
    yield from sorted({*models, *gaps}, key=lambda path: (path.parent.parts, path.name))


def _walk(top: Path) -> Iterator[Path]:
    """Files, packages, dangling links and the folders that cannot be listed. Each folder is entered once."""
    pending, entered = [top], set()
    while pending:
        path = pending.pop()
        if not os.path.isdir(path) or path.suffix.lower() in PACKAGE_SUFFIXES:  # noqa: PTH112 (Path's can raise)
            yield path
            pending += _strays(path)
        elif (real := real_path(path)) not in entered:
            entered.add(real)
            try:
                pending += sorted((each for each in path.iterdir() if each.name not in SKIPPED_FOLDERS), reverse=True)
            except OSError:
                yield path


def _strays(package: Path) -> list[Path]:
    """`cp -R` puts a package inside another of the target's name, where the reader does not look."""
    if package.suffix.lower() not in FOLDER_SUFFIXES:
        return []
    with suppress(OSError):  # the reader reports it
        return [
            each for each in package.iterdir() if each.name not in ("Data", "Manifest.json") and not each.is_symlink()
        ]
    return []


def _linked_blobs(entries: list[Path]) -> set[Path]:
    """The files in the hub's `blobs` folders that are judged through a link, which has their real name."""
    in_packages = [Path(parent, name) for entry in entries for parent, _, names in os.walk(entry) for name in names]
    targets = {real_path(path) for path in entries + in_packages if os.path.islink(path)}  # noqa: PTH114
    return {target for target in targets if target.parent.name == "blobs" and not target.suffix}


def _is_among(path: Path, blobs: Collection[Path]) -> bool:
    return real_path(path.parent) / path.name in blobs and os.path.isfile(path)  # noqa: PTH113


def _format(path: Path) -> Format | None:
    try:
        return identify(path)
    except (BadInput, OSError):
        return UNKNOWN  # `scan_file` meets the same error, and reports it


def _is_plain(path: Path, found: Format) -> bool:
    return MODULE_BY_SUFFIX.get(path.suffix.lower()) == found.name and not found.why_unread


def _data_files(formats: dict[Path, Format]) -> set[Path]:
    used: set[Path] = set()
    for path, found in formats.items():
        if found.why_unread:
            continue
        reader = importlib.import_module(f"crosspin.scan.formats.{found.name}")
        if hasattr(reader, "data_files"):
            with suppress(BadInput, OSError):  # a damaged model covers nothing, and `scan_file` reports it
                used |= {real_path(file) for file in reader.data_files(path)} - {real_path(path)}
    return used
