"""Fixtures that run real uv and real cells on tiny wheels, with no network.

This file also loads for tests/in_cell, so at import it needs only Python 3.8 and pytest.
"""

from __future__ import annotations

import os
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import sample
from support.command import Crosspin
from support.index import LoopbackIndex
from support.own_probes import OwnProbes
from support.sample import ProjectFolder
from support.wheels import installed_wheels


def pytest_configure(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin("hypothesispytest"):
        from hypothesis import HealthCheck, settings

        settings.register_profile(
            "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
        )
        settings.load_profile("repeatable")


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    for item in items:
        if {"index", "cache", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def index(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Iterator[LoopbackIndex]:
    """The only index that uv and crosspin see, behind an empty uv cache. It starts with pytest and pytest-xdist.

    index.add("alpha", "1.0.0", uploaded="2024-05-01", requires=["beta<2"], source="X = 1")
    index.yank("alpha", "1.0.0"); index.tamper("alpha", "1.0.0")
    index.fail(503); index.fail("empty"); index.fail("hang", after=3, only="/files/"); index.restore()
    """
    server = LoopbackIndex()
    for wheel in installed_wheels("pytest", "pytest-xdist"):
        server.add_wheel(wheel)
    for name in [
        name for name in os.environ if name.startswith(("UV_", "PIP_")) or name in ("VIRTUAL_ENV", "CONDA_PREFIX")
    ]:
        monkeypatch.delenv(name)
    uv_cache = tmp_path_factory.mktemp("uv-cache")
    monkeypatch.setenv("UV_CACHE_DIR", str(uv_cache))
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.close()
    shutil.rmtree(uv_cache, ignore_errors=True)


@pytest.fixture
def cache(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """The test's own CROSSPIN_CACHE. It is empty but for `bytecode`, as compiling pytest takes longer than a cell."""
    folder, kept = tmp_path_factory.mktemp("cache"), tmp_path_factory.getbasetemp() / "bytecode"
    if kept.exists():
        kept.rename(folder / "bytecode")
    monkeypatch.setenv("CROSSPIN_CACHE", str(folder))
    yield folder
    if (folder / "bytecode").exists():
        (folder / "bytecode").rename(kept)


@pytest.fixture(params=["overlay", "copy"])
def sandbox(request: pytest.FixtureRequest, cache: Path) -> str:
    """Each kind of sandbox. Only CI must have them all."""
    from crosspin.engine.sandbox import choose_kind
    from crosspin.errors import BadInput

    try:
        return choose_kind(request.param, None)
    except BadInput as error:
        if os.environ.get("CROSSPIN_TEST_EVERY_SANDBOX"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> ProjectFolder:
    """An empty working directory, with `root`, `write`, `edit`, `append` and `snapshot`."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return ProjectFolder(tmp_path / "project")


@pytest.fixture
def project(folder: ProjectFolder, index: LoopbackIndex) -> ProjectFolder:
    """`folder` with matrix/sample.toml and probes/test_sample.py, its packages on `index`, and no locks or results.

    support/sample.py lists its six cells and their outcomes. Each costs about a second, so name those that you need.
    """
    sample.publish(index)
    folder.write("matrix/sample.toml", sample.MATRIX.format(python=sysconfig.get_python_version()))
    folder.write("probes/test_sample.py", sample.PROBES)
    return folder


@pytest.fixture
def own(folder: ProjectFolder, index: LoopbackIndex, crosspin: Crosspin) -> OwnProbes:
    """`folder` with a matrix of two cells, for probes that the test writes."""
    return OwnProbes(folder, index, crosspin)


@pytest.fixture
def crosspin(index: LoopbackIndex, cache: Path, folder: ProjectFolder) -> Crosspin:
    """The command line, on `index` and `cache`, in the working directory.

    crosspin("lock", status=0)
    run = crosspin("run", "enc11-pipe20", "--json")  # has status, out, err, json, cells and statuses
    process = crosspin.start("run")  # a real process, for signals
    """
    return Crosspin()
