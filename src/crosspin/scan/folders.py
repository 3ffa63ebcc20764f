"""Find everything under a folder that looks like a model."""

import importlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan import declarations, shards
from crosspin.scan.declarations import Declaration, declaration_in
from crosspin.scan.files import real_path
from crosspin.scan.formats import FOLDER_SUFFIXES, MODULE_BY_SUFFIX
from crosspin.scan.identify import has_only_companions, identify
from crosspin.scan.known_files import UNFINISHED, UNKNOWN, UNREAD_FOLDERS, Format

# In .no_exist, the hub's cache has an empty file for each name that a repository lacks.
SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".no_exist", "__MACOSX"}
SKIPPED_FOLDERS |= {"__pycache__", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
PACKAGE_SUFFIXES = {*FOLDER_SUFFIXES, *UNREAD_FOLDERS}
_SNAPSHOT = re.compile(r"(?P<snapshots>(.*/)?models--[^/]+/snapshots)/[^/]+/?(?P<inner>.*)")


def model_files(folder: Path) -> Iterator[Path]:
    """What to pass to `scan_file`, in a fixed order: models, lookalikes, missing shards and folders without weights.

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
    bare = _bare_folders(folder, entries)
    yield from sorted({*models, *gaps, *bare}, key=lambda path: (path.parent.parts, path.name))


def unmet_declaration(folder: Path) -> Declaration | None:
    """What declares a model in this folder, if the folder has none of that model's weights."""
    with suppress(OSError):  # a folder that cannot be listed is an error already
        if (declaration := declaration_in(folder)) and not _has_weights(folder, declaration):
            return declaration
    return None


def _bare_folders(top: Path, entries: list[Path]) -> Iterator[Path]:
    """The folders that declare a model and lack its weights. A file that is given by itself declares nothing."""
    pipelines = {path.parent for path in entries if path.name == "model_index.json"}
    for folder in {path.parent for path in entries if path != top and declarations.may_declare(path)}:
        declaration = unmet_declaration(folder)
        if not declaration:
            continue
        if folder.parent in pipelines and declaration.file.name == "config.json" and has_only_companions(folder):
            continue  # the pipeline lists it
        if not any(_has_weights(twin, declaration) for twin in _in_other_snapshots(folder, top)):
            yield folder


def _in_other_snapshots(folder: Path, top: Path) -> list[Path]:
    """The same folder in each scanned snapshot. The hub's cache can have one model's files from several revisions."""
    place = _SNAPSHOT.fullmatch(folder.absolute().as_posix())
    if not place or not Path(place["snapshots"]).is_relative_to(top.absolute()):
        return []
    return [
        twin for snapshot in Path(place["snapshots"]).glob("*") if any((twin := snapshot / place["inner"]).glob("*"))
    ]


def _has_weights(folder: Path, declaration: Declaration) -> bool:
    return any(
        (found := _format(path))
        and not any(_claims(folder / inner, found, declaration) for inner in path.relative_to(folder).parents[:-1])
        and declarations.can_be_weights(path, found, declaration)
        for path in _walk(folder)
    )


def _claims(subfolder: Path, found: Format, outer: Declaration) -> bool:
    """Whether weights in this subfolder are another model's. An export, as in `onnx/`, repeats the configuration."""
    if declarations.CHECKPOINT_FOLDER.fullmatch(subfolder.name):
        return True
    own = declaration_in(subfolder)
    return own is not None and (found.name in declarations.TRAINING_FORMATS or own.model_type != outer.model_type)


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
