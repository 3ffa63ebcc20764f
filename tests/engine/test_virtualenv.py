import pytest
from msgspec.structs import replace

from crosspin.locking.resolver import resolve
from crosspin.locking.uv import UvFailed
from crosspin.engine.environments.locked import Virtualenv
from crosspin.workflows.workspace import open_workspace


@pytest.mark.parametrize("installed", ["enc11-pipe20", "enc12-pipe20"])
def test_a_hash_is_checked_whichever_version_is_installed(project, tmp_path, installed):
    matrices = open_workspace(project.root).matrices
    first, second = matrices.cell(installed), matrices.cell("enc11-pipe20")
    environment = Virtualenv(tmp_path / "env", matrices.index.uv)
    environment.create(first.request.python)
    environment.sync(first, resolve(first.request, matrices.index))
    environment.verify()
    lock = resolve(second.request, matrices.index)
    with pytest.raises(UvFailed, match="Hash mismatch"):
        environment.sync(second, replace(lock, hashes={**lock.hashes, "encoder": ("0" * 64,)}))
