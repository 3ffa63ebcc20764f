"""Windows by emulation: the `platform` module names it, and the rest is this machine."""

import json
import platform
import sys

import pytest

from crosspin.answers.pasted.installed import list_installed


@pytest.fixture
def windows(project, crosspin, monkeypatch):
    crosspin("run", "enc10-pipe20", "--no-forced")
    crosspin("accept", status=0)
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(platform, "machine", lambda: "AMD64")
    return project


def test_what_needs_no_cell_works(windows, crosspin):
    assert "enc10-pipe20" in crosspin("list", status=0).out
    crosspin("report", "--out=site", status=0)
    assert list(windows.root.glob("site/**/*enc10-pipe20*"))
    crosspin("lock", "--platform=linux-x86_64", status=0)
    windows.write("pins.txt", "encoder==1.0.1\npipeline==2.0.0\n")
    assert crosspin("check", "pins.txt", "--json").json["status"] == "conflict"
    windows.write("error.txt", "ImportError: cannot import name 'cached_download' from 'huggingface_hub'")
    assert "cached_download" in crosspin("explain", "error.txt").out
    assert "--pin" in crosspin("run", "--help", status=0).out


@pytest.mark.parametrize("command", ["run enc11-pipe20", "run --pin=hub", "lock", "audit", "nightly"])
def test_the_rest_says_what_it_needs(windows, crosspin, command):
    (line,) = crosspin(*command.split(), status=2).err.splitlines()
    assert "cells need Linux or macOS" in line


@pytest.mark.parametrize("layout", ["Scripts/python.exe", "python.exe"])
def test_an_environments_folder(tmp_path, layout):
    (tmp_path / layout).parent.mkdir(exist_ok=True)
    (tmp_path / layout).symlink_to(sys.executable)
    assert f"python=={platform.python_version()}" in list_installed(str(tmp_path))


def test_a_pipe_with_a_narrow_code_page(project, crosspin, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    process = crosspin.start("report", "--out=\u8868", "--json")
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert json.loads(out)["written"][0].startswith("\u8868")
