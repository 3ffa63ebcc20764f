"""The general workarounds, and the failures on which each is worth a try."""

import itertools
import re

GENERAL = ("missing-ops", "finite-masks")  # in the order in which their failures show
COMBINATIONS = ["+".join(names) for size in (1, 2) for names in itertools.combinations(GENERAL, size)]

_MISSING_OP = re.compile(
    r"convert function for op .* not implemented|Unsupported fx node|Exporting the operator .* is not supported"
    r"|No conversion rule found"
)
INFINITY_ERROR = re.compile(r"contains (infinity|NaN)")


def worth_trying(error: str, *, non_finite: bool) -> str | None:
    if non_finite or INFINITY_ERROR.search(error):
        return "finite-masks"
    return "missing-ops" if _MISSING_OP.search(error) else None


def combined(*names: str) -> str:
    """In the order in which tables store them. Any other name comes last."""
    return "+".join(sorted(set(names), key=lambda name: (*GENERAL, name).index(name)))
