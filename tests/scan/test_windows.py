"""Windows, emulated: its `mmap` module, and its rules for paths."""

import ntpath
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from scan.planting import INF, holding, write_gguf, write_safetensors

from crosspin.errors import BadInput
from crosspin.scan import files

SCRIPT = """
import mmap, pathlib, sys

posix_mmap = mmap.mmap
for name in [name for name in vars(mmap) if name.startswith(("MAP_", "PROT_", "MADV_"))]:
    delattr(mmap, name)
mmap.ALLOCATIONGRANULARITY = 65536

def windows_mmap(fileno, length, tagname=None, access=mmap.ACCESS_DEFAULT, offset=0):
    assert tagname is None and offset % 65536 == 0
    return posix_mmap(fileno, length, access=access, offset=offset)

mmap.mmap = windows_mmap
from crosspin.scan import model_files, scan_file
print(*(scan.format for scan in map(scan_file, model_files(pathlib.Path(sys.argv[1]))) if scan.findings))
"""


def test_mmap(tmp_path):
    write_gguf(tmp_path / "a.gguf", w=holding(INF))
    np.savez(tmp_path / "b.npz", w=holding(INF))
    shutil.copy(Path(__file__).parent / "from_torch" / "module.pt", tmp_path / "c.pt")
    write_safetensors(tmp_path / "d.safetensors", a=holding(1, (20_000,)), w=holding(INF))
    shutil.copy(Path(__file__).parent / "from_tensorflow" / "trailing_nan.tflite", tmp_path / "e.tflite")
    result = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("gguf numpy pytorch safetensors tflite\n", "")


@pytest.mark.parametrize("name", [r"..\w.bin", r"D:w.bin", r"C:\w.bin", r"\w.bin", "a/../../w.bin"])
def test_paths_stay_in_the_folder(monkeypatch, name):
    monkeypatch.setattr(files, "Path", PureWindowsPath)
    monkeypatch.setattr(files, "os", SimpleNamespace(path=SimpleNamespace(normpath=ntpath.normpath, realpath=str)))
    folder = PureWindowsPath(r"C:\models")
    assert files.inside(folder, "a/w.bin") == folder / "a" / "w.bin"
    with pytest.raises(BadInput, match="outside"):
        files.inside(folder, name)
