"""Finds the packages of a user's environment whose files may not be what was installed."""

import base64
import hashlib
import os
import re
from collections.abc import Collection

from crosspin.engine.environments.installed import Package, UserEnvironment
from crosspin.engine.environments.model import record_of
from crosspin.results.failure import Failure

_BAD_BYTECODE = re.compile(r"marshal data|bad magic number|EOF read where|Non-code object|code object")
_MAX_HASHED_BYTES = 10_000_000  # of one file. A larger one is known by its size.


def doubtful_packages(environment: UserEnvironment, failure: Failure, suspects: Collection[str]) -> list[str]:
    """List the suspects that are worth installing again: those whose files differ from their record or have no hash.

    Bytecode is in no record, so an error in loading it makes every suspect doubtful.
    """
    has_bad_bytecode = bool(_BAD_BYTECODE.search(failure.message))
    packages = (
        package
        for package in map(environment.packages.get, suspects)
        if package and not (package.fixed_because or package.conda_name)
    )
    return [package.name for package in packages if has_bad_bytecode or not is_intact(package)]


def is_intact(package: Package) -> bool:
    for name, checksum, size, *_ in ([*row, "", ""] for row in record_of(package.metadata)):
        path = package.metadata.parent / name
        if name.endswith(".pyc") or package.metadata in path.parents:
            continue
        if not path.is_file():
            return False
        if path.stat().st_size > _MAX_HASHED_BYTES:
            is_same = size == str(path.stat().st_size)
        elif name.startswith(".."):  # an installer rewrites a script's first line, which goes wrong if it is moved
            shebang = re.match(rb"#!(/\S+)", path.read_bytes())
            is_same = not shebang or os.path.exists(shebang[1])  # noqa: PTH110
        else:
            is_same = checksum == _checksum(path.read_bytes())
        if not is_same:
            return False
    return True


def _checksum(content: bytes) -> str:
    return f"sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b'=').decode()}"
