import platform

import pytest

from crosspin.locking.index import Index
from crosspin.locking.model import Lock
from crosspin.locking.resolver import resolve


@pytest.mark.parametrize(
    ("name", "fitting", "too_new"),
    [
        ("linux-aarch64", "manylinux_2_28_aarch64", "manylinux_2_34_aarch64"),
        ("macos-arm64", "macosx_14_0_arm64", "macosx_15_0_arm64"),
    ],
)
def test_which_wheels_a_platform_takes(folder, index, request_for, name, fitting, too_new):
    index.add("alpha", "1.0", tag=f"py3-none-{fitting}")
    index.add("alpha", "2.0", tag=f"py3-none-{too_new}")
    assert isinstance(resolve(request_for("alpha==1.0", platform=name), Index(folder.root)), Lock)
    assert resolve(request_for("alpha==2.0", platform=name), Index(folder.root)).status == "untestable"


@pytest.mark.parametrize(
    ("machine", "need"),
    [
        ({"system": "Darwin", "machine": "arm64", "release": "22.6.0"}, "macOS 14"),
        ({"system": "Linux", "machine": "aarch64", "libc_ver": ("glibc", "2.17")}, "glibc 2.28"),
        ({"system": "Linux", "machine": "x86_64", "libc_ver": ("musl", "1.2")}, "glibc 2.28"),
        ({"system": "Linux", "machine": "ppc64le"}, "linux-ppc64le"),
    ],
)
def test_a_system_that_cannot_load_the_locked_wheels_runs_no_cell(project, crosspin, monkeypatch, machine, need):
    for name, value in machine.items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    assert need in crosspin("run", "enc10-pipe20", "--no-forced", status=2).err
