"""Nothing that one probe does reaches another probe, cell or environment."""

import os
import sys
from pathlib import Path

import pytest
from support.command import Crosspin
from support.wheels import wheel_of_files

TWO = '[[probes]]\nid = "a"\ntest = "test_a.py::test_a"\n{}\n[[probes]]\nid = "b"\ntest = "test_a.py::test_b"'
WARM = pytest.mark.parametrize("top", ["", 'warm = [["lib"]]'], ids=["cold", "warm"])


@WARM
def test_a_workaround_does_not_reach_the_next_probe(own, top):
    own.matrix(TWO.format('workarounds = ["w"]'), top)
    test = """
        import lib
        def test_a(probe):
            if probe.workaround: lib.patched = True
        def test_b(): assert lib.patched
    """
    own.folder.write("test_a.py", test)
    assert {id: each["status"] for id, each in own.run().items()} == {"a": "pass", "a+w": "pass", "b": "error"}


@WARM
def test_a_file_that_one_probe_leaves_is_gone_for_the_next_probe_and_cell(own, top):
    own.matrix(TWO.format(""), top)
    test = """
        import lib, tempfile
        from pathlib import Path
        def test_a():
            places = {Path.home(), Path(tempfile.gettempdir()), Path.cwd(), Path(lib.__file__).parent}
            assert not [place for place in places if (place / "left").exists()]
            for place in places:
                (place / "left").touch()
        test_b = test_a
    """
    own.folder.write("test_a.py", test)
    assert own.both_cells() == ["pass", "pass"]


def files_of(uv_cache, name):
    return [path.read_bytes() for path in Path(uv_cache).rglob(name)]


@pytest.mark.parametrize("link_mode", ["hardlink", "symlink"])
def test_an_edit_to_an_installed_file_reaches_no_other_cell_and_not_uvs_cache(own, index, monkeypatch, link_mode):
    monkeypatch.setenv("UV_LINK_MODE", link_mode)
    index.add_wheel(wheel_of_files("shared", "1.0", {"shared.py": b"EDITED = False\n"}))
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"', 'toolchain = ["shared"]')
    test = """
        import shared, subprocess
        def test_one():
            assert not shared.EDITED
            subprocess.run(f"echo 'EDITED = True' >> {shared.__file__}", shell=True, check=True)
    """
    own.folder.write("test_a.py", test)
    assert own.both_cells() == ["pass", "pass"]
    assert set(files_of(os.environ["UV_CACHE_DIR"], "shared.py")) == {b"EDITED = False\n"}


def test_an_edit_to_a_large_library_reaches_no_other_cell_and_not_uvs_cache(own, index):
    index.add_wheel(wheel_of_files("shared", "1.0", {"large.so": bytes(5_000_000)}))
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"', 'toolchain = ["shared"]')
    test = """
        import pathlib, sysconfig
        def test_one():
            library = pathlib.Path(sysconfig.get_path("purelib"), "large.so")
            assert library.stat().st_size == 5_000_000
            with library.open("ab") as file: file.write(b"x")
    """
    own.folder.write("test_a.py", test)
    assert own.both_cells() == ["pass", "pass"]
    assert all(len(content) == 5_000_000 for content in files_of(os.environ["UV_CACHE_DIR"], "large.so"))


@pytest.mark.parametrize("kind", ["virtual environment", "user's scripts"])
def test_a_program_that_never_starts_the_cells_python_is_no_pass(own, tmp_path, monkeypatch, kind):
    other = tmp_path / "other" / "bin"
    other.mkdir(parents=True)
    for name, text in {"only-there": f"#!{sys.executable}\n", "native": "#!/bin/sh\n"}.items():
        (other / name).write_text(text)
        (other / name).chmod(0o755)
    if kind == "virtual environment":
        (other.parent / "pyvenv.cfg").touch()
    monkeypatch.setenv("PATH", f"{other}{os.pathsep}{os.environ['PATH']}")
    own.matrix('[[probes]]\nid = "a"\ncommand = "only-there"\n[[probes]]\nid = "b"\ncommand = "native"')
    results = own.run()
    assert [result["status"] for result in results.values()] == ["untestable", "untestable"]


def test_a_command_has_no_network_either_and_that_is_no_verdict(own):
    own.folder.write("ask.py", "import sys; sys.audit('socket.getaddrinfo', 'name.invalid', 80, 0, 0, 0)")
    own.matrix('[[probes]]\nid = "a"\ncommand = "python {root}/ask.py"')
    result = own.run(status=3)["a"]
    assert (result["status"], "probes have no network" in result["error"]) == ("unknown", True)


def test_a_stale_build_folder_does_not_keep_a_renamed_module(folder, cache):
    folder.write("pyproject.toml", '[project]\nname = "pkg"\nversion = "1"\n[tool.setuptools]\npackages = ["pkg"]')
    folder.write("pkg/__init__.py", "")
    folder.write("build/lib/pkg/old.py", "")
    folder.write("test_a.py", "def test_one(): import pkg.old")
    axis = '[[axes]]\npackage = "six"\nversions = ["1.17.0"]\n[[probes]]\nid = "a"\ntest = "test_a.py"'
    folder.write("matrix/main.toml", f'format = 1\ncutoff = 2026-01-01\nproject = "."\n{axis}')
    assert "No module named 'pkg.old'" in Crosspin()("run", status=1).out
    folder.write("pkg/old.py", "")
    assert Crosspin()("accept", "--json", status=3).json["stale"] == ["six1.17.0"]
