"""Exit statuses, and the failures that end in a message instead of a traceback."""

from enum import IntEnum


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNKNOWN = 3


class CrosspinError(Exception):
    exit_status = ExitStatus.FAILED


class BadInput(CrosspinError):
    """The user can fix this by changing a file or an argument."""

    exit_status = ExitStatus.BAD_INPUT


class Unavailable(CrosspinError):
    """The index, the disk or an interpreter failed, so nothing was learnt."""

    exit_status = ExitStatus.UNKNOWN
