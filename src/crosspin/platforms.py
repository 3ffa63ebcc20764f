"""The platforms that locks and results are keyed by."""

import platform

from crosspin.errors import BadInput

BASELINE = "linux-x86_64"  # what a platform with no results of its own is compared with
# A fixed C library version keeps a lock the same on every machine of a platform.
UV_TARGETS = {
    "linux-x86_64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "macos-arm64": "aarch64-apple-darwin",
    "macos-x86_64": "x86_64-apple-darwin",
}


def current_platform() -> str:
    name = f"{platform.system().lower().replace('darwin', 'macos')}-{platform.machine().lower()}"
    if name not in UV_TARGETS:
        raise BadInput(f"cells run on {', '.join(UV_TARGETS)}, and this is {name}")
    return name
