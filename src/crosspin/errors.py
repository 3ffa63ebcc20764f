"""Failures that end in a message instead of a traceback."""


class CrosspinError(Exception):
    exit_status = 1


class BadInput(CrosspinError):
    """The user can mend this by changing a file or an argument."""

    exit_status = 2


class Unavailable(CrosspinError):
    """The index, the disk or an interpreter failed, so nothing was learnt."""

    exit_status = 3
