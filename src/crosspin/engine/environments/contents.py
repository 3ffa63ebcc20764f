"""The files of one release, whether it is installed or only on the index. None of its code runs."""

import contextlib
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass

from crosspin.engine.environments.installed import Package
from crosspin.locking.pages import Upload
from crosspin.locking.remote_files import download, open_wheel

_MAX_SOURCE_BYTES = 10_000_000  # of a source release, which must be fetched whole
_MAX_FILE_BYTES = 5_000_000
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError)


@dataclass(frozen=True)
class Contents:
    files: Collection[str]  # as from site-packages
    _read: Callable[[str], bytes]

    def read(self, file: str) -> str:
        """Give a file's text, or nothing if there is no such file."""
        with contextlib.suppress(OSError, *_DAMAGED):
            return self._read(file).decode(errors="replace") if file in self.files else ""
        return ""


def installed_contents(package: Package) -> Contents:
    return Contents(frozenset(package.files), lambda file: (package.metadata.parent / file).read_bytes())


def published_contents(upload: Upload) -> Contents | None:
    """None if it cannot be looked into."""
    with contextlib.suppress(*_DAMAGED):
        if upload.is_wheel:
            wheel = open_wheel(upload)
            members = {re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", name): name for name in wheel.namelist()}
            return Contents(members.keys(), lambda file: wheel.read(members[file]))
        if upload.filename.endswith(".tar.gz") and upload.size <= _MAX_SOURCE_BYTES:
            return _of_source(download(upload))
    return None


def _of_source(content: bytes) -> Contents:
    files = {}
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        for member in archive:
            if member.name.endswith(".py") and member.size <= _MAX_FILE_BYTES and member.isfile():
                file = archive.extractfile(member)
                files[re.sub(r"^[^/]+/((src|lib)/)?", "", member.name)] = file.read() if file else b""
    return Contents(files.keys(), files.__getitem__)
