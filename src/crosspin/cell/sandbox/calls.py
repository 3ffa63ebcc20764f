"""Linux's system calls that write, and which of their arguments name the files."""

from __future__ import annotations

from typing import NamedTuple

OPEN, MAKE, REMOVE, REPLACE, ATTRIBUTE, USE = "open", "make", "remove", "replace", "attribute", "use"


class Target(NamedTuple):
    """One file of a call: what is done to it, and the places of its arguments."""

    effect: str
    descriptor: int | None = None  # of the file, or of the folder that `path` starts from
    path: int | None = None
    flags: int | None = None
    follows_links: bool = True


def _entry(effect: str, descriptor: int | None, path: int) -> Target:
    return Target(effect, descriptor, path, follows_links=False)


_BY_PATH, _BY_LINK = (Target(ATTRIBUTE, path=0),), (_entry(ATTRIBUTE, None, 0),)
_BY_DESCRIPTOR, _AT = (Target(ATTRIBUTE, 0),), (Target(ATTRIBUTE, 0, 1),)
_CHOWN_AT, _UTIME_AT = (Target(ATTRIBUTE, 0, 1, 4),), (Target(ATTRIBUTE, 0, 1, 3),)
_OPEN_AT, _TRUNCATE = (Target(OPEN, 0, 1, 2),), (Target(REPLACE, path=0),)
_MAKE_AT, _UNLINK_AT, _SYMLINK_AT = (_entry(MAKE, 0, 1),), (_entry(REMOVE, 0, 1),), (_entry(MAKE, 1, 2),)
_RENAME_AT, _LINK_AT = (_entry(REMOVE, 0, 1), _entry(REPLACE, 2, 3)), (_entry(USE, 0, 1), _entry(MAKE, 2, 3))
_NEWER = {452: _UTIME_AT, **dict.fromkeys((463, 466), (Target(ATTRIBUTE, 0, 1, 2),))}  # fchmodat2, and the xattrs

# By machine: seccomp's name for it, the number of `seccomp` itself, and the calls by their numbers.
MACHINES: dict[str, tuple[int, int, dict[int, tuple[Target, ...]]]] = {
    "x86_64": (
        0xC000003E,
        317,
        {
            **dict.fromkeys((90, 92, 132, 188, 197, 235), _BY_PATH),  # chmod, chown, utime, the xattrs and utimes
            **dict.fromkeys((94, 189, 198), _BY_LINK),
            **dict.fromkeys((91, 93, 190, 199), _BY_DESCRIPTOR),
            **{260: _CHOWN_AT, 261: _AT, 268: _AT, 280: _UTIME_AT, **_NEWER},
            **{2: (Target(OPEN, path=0, flags=1),), 257: _OPEN_AT, 76: _TRUNCATE, 85: _TRUNCATE},  # the last is creat
            **dict.fromkeys((83, 133), (_entry(MAKE, None, 0),)),  # mkdir and mknod
            **dict.fromkeys((84, 87), (_entry(REMOVE, None, 0),)),  # rmdir and unlink
            82: (_entry(REMOVE, None, 0), _entry(REPLACE, None, 1)),  # rename
            86: (_entry(USE, None, 0), _entry(MAKE, None, 1)),  # link
            88: (_entry(MAKE, None, 1),),  # symlink
            **{258: _MAKE_AT, 259: _MAKE_AT, 263: _UNLINK_AT, 265: _LINK_AT, 266: _SYMLINK_AT},
            **dict.fromkeys((264, 316), _RENAME_AT),
        },
    ),
    "aarch64": (
        0xC00000B7,
        277,
        {
            **dict.fromkeys((5, 14), _BY_PATH),
            **dict.fromkeys((6, 15), _BY_LINK),
            **dict.fromkeys((7, 16, 52, 55), _BY_DESCRIPTOR),
            **{53: _AT, 54: _CHOWN_AT, 88: _UTIME_AT, **_NEWER},
            **{56: _OPEN_AT, 45: _TRUNCATE, 33: _MAKE_AT, 34: _MAKE_AT, 35: _UNLINK_AT, 36: _SYMLINK_AT, 37: _LINK_AT},
            **dict.fromkeys((38, 276), _RENAME_AT),
        },
    ),
}
