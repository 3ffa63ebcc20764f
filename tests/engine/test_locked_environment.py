import pytest
from msgspec.structs import replace

from crosspin.engine.environments.locked import LockedEnvironment
from crosspin.locking.resolver import resolve
from crosspin.locking.uv import UvFailed
from crosspin.workflows.workspace import open_workspace


@pytest.mark.parametrize("installed", ["enc11-pipe20", "enc12-pipe20"])
def test_a_hash_is_checked_whichever_version_is_installed(project, tmp_path, installed):
    matrices = open_workspace(project.root).matrices
    first, second = matrices.cell(installed), matrices.cell("enc11-pipe20")
    environment = LockedEnvironment(tmp_path / "env", matrices.index.uv, "")
    environment.install(first, resolve(first.request, matrices.index), afresh=False)
    lock = resolve(second.request, matrices.index)
    with pytest.raises(UvFailed, match="Hash mismatch"):
        environment.install(second, replace(lock, hashes={**lock.hashes, "encoder": ("0" * 64,)}), afresh=False)
