"""pytest and unittest exit 0 when every test is skipped. Only what they print shows it."""

import re

ALL_SKIPPED = "Every test was skipped."
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PYTEST_COUNTS = re.compile(r"^(?:=+ )?(\d+ \w+(?:, \d+ [\w ]+)*) in [\d.]+s", re.MULTILINE)
_PYTEST_MARKS = re.compile(r"^([.sxX]+) +\[ *\d+%\]$", re.MULTILINE)  # all that `-qq` prints
_PYTEST_COLLECTED = re.compile(r"\btests? collected.* in [\d.]+s")  # with `--collect-only`
_UNITTEST = re.compile(r"^Ran (\d+) tests? in [\d.]+s\s+OK(?: \(skipped=(\d+))?", re.MULTILINE)


def skipped_every_test(output: str) -> bool:
    """Whether it shows runs of tests, and in none of them a test that ran."""
    text = _COLOUR.sub("", output)
    counts = [each for each in _PYTEST_COUNTS.findall(text) if re.search("passed|failed|skipped", each)]
    ran = [
        *(bool(re.search("passed|failed", each)) for each in counts),
        *(set(marks) != {"s"} for marks in _PYTEST_MARKS.findall(text)),
        *([False] if set(text.strip()) == {"s"} else []),  # with `-qq -s`, the marks have no percentage
        *(False for _ in _PYTEST_COLLECTED.findall(text)),
        *(int(total) > int(skipped or 0) for total, skipped in _UNITTEST.findall(text)),
    ]
    return bool(ran) and not any(ran)


def tests_run(output: str) -> int:
    """How many tests passed or failed, by pytest's summaries."""
    summaries = " ".join(_PYTEST_COUNTS.findall(_COLOUR.sub("", output)))
    return sum(map(int, re.findall(r"(\d+) (?:passed|failed)", summaries)))
