"""pytest and unittest exit 0 when every test is skipped. Their last words show it."""

import re

_PYTEST = r"(=+ )?\d+ skipped(, \d+ (deselected|warnings?))* in [\d.]+s.*"
_UNITTEST = r"Ran (?P<count>\d+) tests? in [\d.]+s\s+OK \(skipped=(?P=count)\)|Ran 0 tests in [\d.]+s\s+OK"
_ALL_SKIPPED = re.compile(rf"^({_PYTEST}|{_UNITTEST})\s*\Z", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
ALL_SKIPPED = "Every test was skipped."


def skipped_every_test(output: str) -> bool:
    return bool(_ALL_SKIPPED.search(_COLOUR.sub("", output)))
