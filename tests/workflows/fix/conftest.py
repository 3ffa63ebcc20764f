import os
from pathlib import Path

import pytest
from support.fixing import OLD_NAME
from support.user_environment import make_environment, publish_series
from uv import find_uv_bin


@pytest.fixture(autouse=True)
def _few_runs(monkeypatch):
    """These commands are so quick that `fix` would confirm each fix eight times, and then look for others."""
    monkeypatch.setattr("crosspin.workflows.fix.runs._ROUNDS", (1, 1))
    monkeypatch.setattr("crosspin.workflows.fix.search.CHEAP_RUN_SECONDS", 0)


@pytest.fixture
def clone(folder, index, monkeypatch):
    """A script and no environment. pipe 1.0 to 1.2 import a name that hub dropped in 0.6."""
    monkeypatch.setenv("PATH", f"{Path(find_uv_bin()).parent}{os.pathsep}{os.environ['PATH']}")
    publish_series(index, "hub", {f"0.{minor}.0": OLD_NAME if minor < 6 else "" for minor in range(1, 10)})
    uses = "from hub import cached_download"
    publish_series(index, "pipe", {f"1.{minor}.0": uses if minor < 3 else "" for minor in range(6)}, requires=["hub"])
    folder.write("script.py", "import pipe")
    return folder


@pytest.fixture
def broken(clone):
    """The same, with an environment in which the script fails."""
    make_environment(clone.root / ".venv", "pipe==1.0.0", "hub==0.9.0")
    return clone
