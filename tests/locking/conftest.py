import sysconfig

import pytest
from support.index import LoopbackIndex

from crosspin.locking.model import Request


@pytest.fixture
def extra(index):
    """A second index, which uv does not know of yet."""
    server = LoopbackIndex()
    yield server
    server.close()


@pytest.fixture
def configured(folder, index, tmp_path, monkeypatch):
    """`folder`, with uv reading its files, and those under ../user and ../system."""
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))
    return folder


@pytest.fixture
def request_for():
    def make(*pins, **fields):
        fields = {"platform": "linux-x86_64", "cutoff": "2025-01-01T00:00:00Z", **fields}
        return Request(python=sysconfig.get_python_version(), pins=pins, **fields)

    return make
