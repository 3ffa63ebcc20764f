"""Masks secrets in text, before it is stored, published or printed."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote, quote_plus

MASK = "<secret>"
_SHORTEST = 6  # characters. A shorter value is no secret, and masking it would garble other text.
_MAX_DOTENV_BYTES = 1_000_000
_WORDS = r"token|secret|password|passwd|passphrase|pass|pwd|credentials?|auth|authorization|cookie|(?:api|access)?key"
_SECRET_NAME = re.compile(rf"(?:^|_)(?:{_WORDS}|pat|dsn|webhook)(?:_|$)|token$|password|secret", re.IGNORECASE)
_KNOWN_SHAPES = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:hf|api_org|gh[pousr]|npm|gsk|r8|dop_v1)_(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20,}
      | (?:github_pat_|glpat-|pypi-Ag|xox[abeprs]-|[sr]k_(?:live|test)_|AIza|ya29\.)[\w-]{16,}
      | sk-(?=[a-z_-]*[A-Z0-9])[\w-]{16,} | (?:AKIA|ASIA)[A-Z0-9]{16}
      | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
      | (?:hf|gh[pousr])_[A-Za-z0-9]{6,}\.\.\.[A-Za-z0-9]* | sk-[\w-]{6,}\.\.\.[\w-]*  # as pytest shortens them
    ) | -----BEGIN[A-Z ]*PRIVATE\ KEY-----[\w\s+/=\\:,]*""",
    re.VERBOSE,
)
# A value beside a telling name, as in a dictionary, a call or a header. Words and numbers alone are left.
_NAMED = re.compile(
    rf"""((?<![a-z])(?:{_WORDS})["']?\ ?[:=]\ ?["']?(?:Bearer\ |Basic\ )?|Bearer\ )
    (?=[\w+/.~=-]{{0,200}}\d)(?=[\w+/.~=-]{{0,200}}[a-z])[\w+/~=-]{{12,}}(?![\w+/~=-]|\.\w)""",
    re.VERBOSE | re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))""")
_BESIDE_A_CUT = re.compile(rf"(?<![\w+/=-])[\w+/=-]{{{_SHORTEST},}}(?=\.\.\.)|(?<=\.\.\.)[\w+/=-]{{{_SHORTEST},}}")


def mask_secrets(text: str, secrets: Sequence[str]) -> str:
    """Mask these secrets, what is left of one that was cut short, and tokens of the known shapes."""
    for secret in secrets:
        text = text.replace(secret, MASK)
    text = _BESIDE_A_CUT.sub(lambda part: MASK if any(part[0] in secret for secret in secrets) else part[0], text)
    return _NAMED.sub(rf"\1{MASK}", _KNOWN_SHAPES.sub(MASK, text))


def find_secrets(folders: Iterable[Path]) -> list[str]:
    """List the values of secret-looking variables, of this process and of `.env` files, the longest first."""
    variables = [*os.environ.items(), *(pair for folder in folders for pair in _dotenv_variables(folder))]
    values = {password for _, value in variables for password in _LOGIN_IN_URL.findall(value)}
    for name, value in variables:
        if _SECRET_NAME.search(name) and not _is_path(value) and value.lower() != "disabled":
            values |= {value.strip(), *value.splitlines()}
    forms = {form for value in values if len(value) >= _SHORTEST for form in _forms_of(value)}
    return sorted(forms, key=len, reverse=True)


def _forms_of(value: str) -> set[str]:
    """Spell a value as it stands in a URL, a `repr` and JSON too."""
    quoted = (quote(value, safe, errors="replace") for safe in ("", "/"))
    return {value, *quoted, quote_plus(value, errors="replace"), repr(value)[1:-1], json.dumps(value)[1:-1]}


def _is_path(value: str) -> bool:
    """Tell a file's name from a key that happens to start with a slash."""
    folder = os.path.dirname(value)  # noqa: PTH120
    return value.startswith("~/") or (value.startswith("/") and folder != "/" and os.path.isdir(folder))  # noqa: PTH112


def _dotenv_variables(folder: Path) -> Iterable[tuple[str, str]]:
    for path in (*folder.glob(".env*"), *folder.glob("?*.env"), *(above / ".env" for above in folder.parents)):
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size <= _MAX_DOTENV_BYTES:
                text = path.read_text(encoding="utf-8-sig", errors="replace")
                yield from ((name, "".join(forms)) for name, *forms in _ASSIGNMENT.findall(text))
