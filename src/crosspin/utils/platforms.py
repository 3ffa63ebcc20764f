"""The platforms that locks and results are keyed by."""

import platform
import re

from crosspin.errors import BadInput

BASELINE = "linux-x86_64"  # what a platform with no results of its own is compared with
OLDEST_MACOS = 14
_OLDEST_DARWIN = 23  # the kernel of that macOS; an old build of Python misreports the system's own version
_OLDEST_GLIBC = (2, 28)
# A fixed C library version keeps a lock the same on every machine of a platform.
UV_TARGETS = {
    "linux-x86_64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "macos-arm64": "aarch64-apple-darwin",
    "macos-x86_64": "x86_64-apple-darwin",
}


def platform_name(system: str, machine: str) -> str:
    system = system.lower().replace("darwin", "macos")
    if not re.search(r"arm64|aarch64", machine.lower()):
        return f"{system}-x86_64"
    return "linux-aarch64" if system == "linux" else f"{system}-arm64"


def current_platform() -> str:
    """It may be one that cells do not run on, such as Windows."""
    machine = platform.machine().lower()
    if machine in ("x86_64", "amd64", "arm64", "aarch64"):
        return platform_name(platform.system(), machine)
    return f"{platform.system().lower()}-{machine}"


def uv_target(name: str, glibc: str = "") -> str:
    """Give uv's name for a platform. On Linux, `glibc` admits the wheels for a later one than locks usually do."""
    if name not in UV_TARGETS:
        advice = "; use WSL" if name.startswith("windows") else ""
        raise BadInput(f"cells need Linux or macOS, on x86-64 or ARM64, and this is {name}{advice}")
    return re.sub(r"2_28$", glibc.replace(".", "_"), UV_TARGETS[name]) if glibc else UV_TARGETS[name]


def require_cell_platform() -> None:
    """On an older system a lock's wheels would install, fail to load, and get the blame."""
    name = current_platform()
    uv_target(name)
    if name.startswith("macos") and _numbers(platform.release()) < (_OLDEST_DARWIN,):
        raise BadInput(f"cells need macOS {OLDEST_MACOS} or later, as their locks hold wheels for it")
    if name.startswith("linux"):
        library, version = platform.libc_ver()
        if library != "glibc" or _numbers(version) < _OLDEST_GLIBC:
            raise BadInput("cells need a Linux with glibc 2.28 or later, as their locks hold wheels for it")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
