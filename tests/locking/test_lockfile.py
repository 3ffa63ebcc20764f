from hypothesis import given
from hypothesis import strategies as st

from crosspin.locking.lockfile import LockFile
from crosspin.locking.model import Lock, Request

PACKAGES = st.dictionaries(st.sampled_from(["a", "b-c", "d2"]), st.sampled_from(["1.0", "2.0.post1", "3.1+cpu"]))


@given(st.dictionaries(st.sampled_from(["x10", "x11", "x20"]), PACKAGES))
def test_a_lock_file_gives_back_what_was_put(tmp_path_factory, cells):
    request = Request(python="3.11", platform="linux-x86_64", cutoff="2025-01-01T00:00:00Z", pins=())
    locks = {
        name: Lock(versions=versions, hashes={package: (package + version,) for package, version in versions.items()})
        for name, versions in cells.items()
    }
    paths = [tmp_path_factory.getbasetemp() / name for name in ("forward", "backward")]
    for path, names in zip(paths, (list(locks), reversed(locks)), strict=True):
        file = LockFile(request.cutoff)
        for name in names:
            file.put(name, request, locks[name])
        file.write(path)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert {name: LockFile.read(paths[0]).get(name, request) for name in locks} == locks
