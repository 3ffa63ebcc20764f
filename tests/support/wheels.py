"""Wheels built in memory."""

from __future__ import annotations

import base64
import functools
import hashlib
import io
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@dataclass(frozen=True)
class Wheel:
    package: str
    version: str
    filename: str
    content: bytes
    requires_python: str | None = None


def tiny_wheel(
    package: str,
    version: str,
    *,
    requires: Iterable[str] = (),
    source: str = "",
    tag: str = "py3-none-any",
    requires_python: str | None = None,
) -> Wheel:
    """One module, named after the package, that holds `__version__` and `source`."""
    headers = ["Metadata-Version: 2.1", f"Name: {package}", f"Version: {version}"]
    headers += [f"Requires-Dist: {each}" for each in requires]
    headers += [f"Requires-Python: {requires_python}"] if requires_python else []
    module = {f"{package.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n{source}\n".encode()}
    return _pack(package, version, tag, module, {"METADATA": "\n".join([*headers, ""])}, requires_python)


def source_release(wheel: Wheel, *, first: str = "") -> Wheel:
    """The same release as an sdist, whose own build backend runs `first` and then hands over the wheel."""
    backend = (
        f"import shutil\n{first}\n"
        "def build_wheel(folder, config_settings=None, metadata_directory=None):\n"
        f"    shutil.copy({wheel.filename!r}, folder)\n"
        f"    return {wheel.filename!r}\n"
    )
    files = {
        "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "PKG-INFO": f"Metadata-Version: 2.1\nName: {wheel.package}\nVersion: {wheel.version}\n".encode(),
        "backend.py": backend.encode(),
        wheel.filename: wheel.content,
    }
    stem, buffer = f"{wheel.package.replace('-', '_')}-{wheel.version}", io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{stem}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return Wheel(wheel.package, wheel.version, f"{stem}.tar.gz", buffer.getvalue())


def wheel_of_files(package: str, version: str, files: Mapping[str, bytes]) -> Wheel:
    about = {"METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"}
    return _pack(package, version, "py3-none-any", files, about, None)


@functools.lru_cache
def installed_wheels(*packages: str) -> tuple[Wheel, ...]:
    """Pure-Python packages of this environment and all that they need, zipped again."""
    wheels: dict[str, Wheel] = {}
    pending = list(packages)
    while pending:
        package = canonicalize_name(pending.pop())
        if package in wheels:
            continue
        found = metadata.distribution(package)
        needs = map(Requirement, found.requires or [])
        pending += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
        files = {file.as_posix(): file.read_binary() for file in found.files or [] if _is_needed(file)}
        about = {name: text for name in ("METADATA", "entry_points.txt") if (text := found.read_text(name))}
        wheels[package] = _pack(package, found.version, "py3-none-any", files, about, found.metadata["Requires-Python"])
    return tuple(wheels.values())


def _is_needed(file: metadata.PackagePath) -> bool:
    if file.parent.as_posix() == "pygments/lexers":  # the others are half of all the files that a test installs
        return file.stem in ("__init__", "_mapping", "diff", "python")
    return file.parts[0] != ".." and file.suffix != ".pyc" and not file.parts[0].endswith(".dist-info")


def _pack(
    package: str, version: str, tag: str, files: Mapping[str, bytes], about: Mapping[str, str], python: str | None
) -> Wheel:
    stem = f"{package.replace('-', '_')}-{version}"
    about = {**about, "WHEEL": f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n"}
    files = {**files, **{f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}}
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "\n".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # with no time stamp, the hash is the same each time
    return Wheel(package, version, f"{stem}-{tag}.whl", buffer.getvalue(), python)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
