"""PyTorch: a zip of pickles, such as `data.pkl`, each with a folder of the storages that it names, such as `data/`."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan.archive import Member, first_bytes, is_zip, open_members
from crosspin.scan.formats.pytorch import pickles
from crosspin.scan.formats.pytorch.contents import View, search
from crosspin.scan.formats.pytorch.storages import read_storage
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Tensor, Unread

# Each pickle, and what its tensors' names start with. The second is TorchScript's.
PICKLES = {"data": "", "constants": "CONSTANTS"}
BOOKKEEPING = re.compile(
    r"(\.data/)?(version|serialization_id)|byteorder|\.format_version|\.storage_alignment"
    r"|code/.*\.debug_pkl|extra/.*\.(json|txt|yaml)"
    r"|traced_inputs(\.pkl|/\d+)"  # the shapes of a trace's inputs, without their values
)
NON_FINITE_WORD = re.compile(rb"\b(inf|infinity|nan)j?\b", re.IGNORECASE)
MAX_PICKLE_BYTES = 64 << 20  # a pickle is held in memory, and takes about 100 bytes for each tensor
MAX_LEGACY_BYTES = 1 << 20
LEGACY_PICKLES = 5  # a signature, a version, the platform, the saved object and the keys of its storages
LEGACY = Unread("a checkpoint in the format from before PyTorch 1.6: load it and save it again")


def read(path: Path) -> Iterator[Tensor | Unread]:
    file = InFile.whole(path)
    if is_zip(file):
        yield from _read_archive(path)
    elif first_bytes(file, 1) == b"\x80":
        yield from _read_legacy(file)
    else:
        raise BadInput("truncated, damaged or not PyTorch's: it is neither a zip file nor a pickle")


def _read_archive(path: Path) -> Iterator[Tensor | Unread]:
    members, unread = open_members(path)
    root = next((name.removesuffix("data.pkl") for name in members if name.partition("/")[2] == "data.pkl"), None)
    if unread or root is None:
        yield from unread or [Unread("an archive that neither torch.save nor torch.jit.save wrote")]
        return
    big_endian = f"{root}byteorder" in members and first_bytes(members[f"{root}byteorder"], 3) == b"big"
    for stem, prefix in PICKLES.items():
        if f"{root}{stem}.pkl" in members:
            yield from _read_pickle(members, root + stem, prefix, big_endian)
    for name, member in members.items():
        inner = name.removeprefix(root)
        if inner.startswith("code/") and inner.endswith(".py"):
            if member.size > MAX_PICKLE_BYTES or NON_FINITE_WORD.search(member.read()):
                yield Unread(f"{inner}: this TorchScript code may have inf or nan in it, as for a mask's fill value")
        elif not BOOKKEEPING.fullmatch(inner):
            yield Unread(f"{inner}: no tensor uses this part of the archive")


def _read_pickle(members: dict[str, Member], stem: str, prefix: str, big_endian: bool) -> Iterator[Tensor | Unread]:
    """Takes the members that it reads out of `members`."""
    pickle = members.pop(f"{stem}.pkl")
    if pickle.size > MAX_PICKLE_BYTES:
        yield Unread(f"{stem}.pkl: larger than the limit of {MAX_PICKLE_BYTES:,} bytes for a pickle")
        return
    views_by_key = defaultdict(list)
    for item in search(pickles.load(io.BytesIO(pickle.read())), prefix):
        if isinstance(item, View):
            views_by_key[item.key].append(item)
        else:
            yield item
    for key, views in views_by_key.items():
        if f"{stem}/{key}" not in members:
            raise BadInput(f"damaged: the storage of {views[0].name} is missing")
        yield from read_storage(members.pop(f"{stem}/{key}"), views, big_endian)


def _read_legacy(file: InFile) -> Iterator[Tensor | Unread]:
    """Only a file without storages is read. Many an old model has one beside it: `training_args.bin`."""
    stream = io.BytesIO(first_bytes(file, MAX_LEGACY_BYTES))
    try:
        *_, saved, storage_keys = (pickles.load(stream) for _ in range(LEGACY_PICKLES))
    except BadInput:
        yield LEGACY
        return
    if storage_keys or stream.tell() < file.size:
        yield LEGACY
        return
    yield from (LEGACY if isinstance(item, View) else item for item in search(saved, ""))
