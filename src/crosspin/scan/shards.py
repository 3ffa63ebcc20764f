"""Checkpoints that are split over several files, which an index or their own numbers tie together."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from crosspin.errors import BadInput
from crosspin.scan.files import checked_size, inside

INDEX_NAME = re.compile(r"(?!\._).+\.index(\.\w+)?\.json")  # a variant, such as fp16, may come before .json
SHARD_NAME = re.compile(r"(?P<start>.*[-_.])(?P<number>\d{1,6})(?P<end>-of-(?P<total>0*\d{1,5})\..+)")
MAX_INDEX_BYTES = 1 << 28


class _Index(msgspec.Struct):
    weight_map: dict[str, str] = {}


def is_index(path: Path) -> bool:
    return bool(INDEX_NAME.fullmatch(path.name))


def named_by(index: Path) -> list[Path]:
    """The shards that an index names. An index of something other than weights names none."""
    if checked_size(index) > MAX_INDEX_BYTES:
        raise BadInput(f"larger than the limit of {MAX_INDEX_BYTES:,} bytes for an index")
    try:
        content = msgspec.json.decode(index.read_bytes(), type=_Index | list[msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"truncated or damaged: {error}") from None
    if not isinstance(content, _Index):
        return []
    return [inside(index.parent, name) for name in sorted(set(content.weight_map.values()))]


def missing_from_set(shard: Path) -> list[str]:
    """The names that are missing from this shard's set, if any of the set is there."""
    own = SHARD_NAME.fullmatch(shard.name)
    if not own:
        return []
    matches = [SHARD_NAME.fullmatch(path.name) for path in shard.parent.iterdir()]
    present = [each["number"] for each in matches if each and each.group("start", "end") == own.group("start", "end")]
    if not present:
        return []
    numbers, width = set(map(int, present)), min(map(len, present))
    first = 0 if 0 in numbers else 1
    expected = range(first, first + int(own["total"]))
    return [f"{own['start']}{number:0{width}}{own['end']}" for number in expected if number not in numbers]


def gaps(models: Iterable[Path]) -> list[Path]:
    """The first missing shard of each set that has a gap."""
    sets = {
        (path.parent, *name.group("start", "end")): path for path in models if (name := SHARD_NAME.match(path.name))
    }
    return [shard.with_name(missing[0]) for shard in sets.values() if (missing := missing_from_set(shard))]
