"""The platforms that locks and results are keyed by."""

import platform
import re

from crosspin.errors import BadInput

BASELINE = "linux-x86_64"  # what a platform with no results of its own is compared with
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


def this_platform() -> str:
    """Unlike a cell's, it may be Windows."""
    return platform_name(platform.system(), platform.machine())


def current_platform() -> str:
    name = f"{platform.system().lower().replace('darwin', 'macos')}-{platform.machine().lower()}"
    if name not in UV_TARGETS:
        raise BadInput(f"cells run on {', '.join(UV_TARGETS)}, and this is {name}")
    return name
