import os
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from support.index import LoopbackIndex

from crosspin.locking.index import Index, NotListed
from crosspin.locking.installer import Installer
from crosspin.locking.model import Request
from crosspin.locking.uv import UvFailed
from crosspin.utils.cutoffs import now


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


@pytest.fixture
def user(configured, index, tmp_path, monkeypatch):
    """A user whose home and settings are empty. `index` stands for the public index."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "POETRY_", "NETRC", "REQUESTS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("crosspin.locking.pip_supply._system_folders", lambda: [tmp_path / "system" / "pip"])
    return User(configured.root, tmp_path / "env")


class User:
    def __init__(self, root, prefix):
        self.root, self.prefix = root, prefix

    def index(self, installer):
        return Index(self.root, Installer(installer, sys.executable, self.prefix))

    def installs(self, installer, requirement, *options):
        """What uv installs, as `name-version`. Nothing if there is no solution."""
        with tempfile.TemporaryDirectory() as target:
            arguments = ["--no-sources", f"--python={sys.executable}", f"--target={target}", *options, requirement]
            try:
                self.index(installer).uv("pip", "install", *arguments)
            except UvFailed as error:
                if "No solution found" not in error.output:
                    raise
            return {path.stem for path in Path(target).glob("*.dist-info")}

    def finds(self, installer, package="acme"):
        """The listed releases, of which uv must install the last."""
        try:
            listed = list(self.index(installer).releases(package, now()))
        except NotListed:
            listed = []
        assert self.installs(installer, package) == {f"{package}-{version}" for version in listed[-1:]}
        return listed


@pytest.fixture
def private(index, extra):
    """An index with acme 1.0 of 2021 and 2.0 of 2023. The public one has another's acme 9.0, and top, its user."""
    extra.add("acme", "1.0", uploaded="2021-01-01")
    extra.add("acme", "2.0", uploaded="2023-01-01")
    index.add("acme", "9.0", uploaded="2020-01-01")
    index.add("top", "1.0", uploaded="2020-01-01", requires=["acme"])
    return extra
