"""Only uv's settings for indexes, the network, the cache and Pythons apply."""

import sys

import pytest
from support.wheels import tiny_wheel

from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.locking.resolver import compile_requirements
from crosspin.locking.uv import UvFailed

STEERING = {
    "override": 'override-dependencies = ["beta==1.0"]',
    "constraint": 'constraint-dependencies = ["beta<2"]',
    "exclude": 'exclude-dependencies = ["beta"]',
    "cutoff": 'exclude-newer-package = { beta = "2024-02-01" }',
    "metadata": 'dependency-metadata = [{ name = "alpha", version = "1.0" }]',
    "prerelease": 'prerelease = "allow"',
    "no-deps": "pip = { no-deps = true }",
    "no-emit": 'pip = { no-emit-package = ["beta"] }',
    "index's cutoff": 'index = [{ url = "URL", exclude-newer = false }]',
}
PLACES = ["uv.toml", "pyproject.toml", "../uv.toml", "../user/uv/uv.toml", "../system/uv/uv.toml", "../given.toml"]


@pytest.fixture
def versions(configured, index, request_for):
    index.add("alpha", "1.0", requires=["beta"])
    for version, uploaded in {"1.0": "2024-01-01", "2.0": "2024-06-01", "3.0rc1": "2024-07-01"}.items():
        index.add("beta", version, uploaded=uploaded)
    index.add("beta", "4.0", uploaded="2025-06-01")
    return lambda: compile_requirements(request_for("alpha"), ["alpha"], Index(configured.root)).versions


def configure(folder, place, text, monkeypatch):
    folder.write(place, f"[tool.uv]\n{text}" if place.endswith("pyproject.toml") else text)
    if "given" in place:
        monkeypatch.setenv("UV_CONFIG_FILE", place)


@pytest.mark.parametrize("setting", STEERING.values(), ids=STEERING)
@pytest.mark.parametrize("place", ["uv.toml", "pyproject.toml"])
def test_no_setting_steers_a_lock(configured, index, versions, monkeypatch, place, setting):
    configure(configured, place, setting.replace("URL", index.url), monkeypatch)
    assert versions() == {"alpha": "1.0", "beta": "2.0"}


@pytest.mark.parametrize("place", PLACES)
def test_each_file_gives_its_index_and_nothing_else(configured, extra, versions, monkeypatch, place):
    extra.add("beta", "2.5")
    configure(configured, place, f'{STEERING["exclude"]}\nindex = [{{ url = "{extra.url}" }}]', monkeypatch)
    assert versions() == {"alpha": "1.0", "beta": "2.5"}


def test_the_projects_index_comes_before_the_users(configured, index, extra, versions):
    extra.add("beta", "2.5")
    configured.write("../user/uv/uv.toml", f'index = [{{ url = "{index.url}" }}]')
    configured.write("uv.toml", f'index = [{{ url = "{extra.url}" }}]')
    assert versions()["beta"] == "2.5"


def test_a_workspace_member_has_the_roots_index(configured, extra, versions):
    extra.add("beta", "2.5")
    root = f'[tool.uv]\nindex = [{{ url = "{extra.url}" }}]\nworkspace = {{ members = ["pro*"] }}'
    configured.write("../pyproject.toml", root)
    configured.write("pyproject.toml", '[project]\nname = "member"\nversion = "1"\n[tool.uv]\npackage = false')
    assert versions()["beta"] == "2.5"


def test_no_variable_steers_an_environment(configured, monkeypatch):
    monkeypatch.setenv("UV_VENV_SEED", "1")
    monkeypatch.setenv("UV_WORKING_DIR", "..")
    Index(configured.root).uv("venv", f"--python={sys.executable}", "env")
    assert (configured.root / "env/pyvenv.cfg").exists()
    assert not list(configured.root.glob("env/bin/pip*"))


@pytest.mark.parametrize("source", ["file", "variable"])
def test_an_install_goes_to_its_environment_in_the_users_link_mode(configured, index, monkeypatch, source):
    index.add("alpha", "1.0")
    configured.write("uv.toml", '[pip]\ntarget = "elsewhere"\n' + ('link-mode = "symlink"' if source == "file" else ""))
    if source == "variable":
        monkeypatch.setenv("UV_LINK_MODE", "symlink")
    uv = Index(configured.root).uv
    uv("venv", f"--python={sys.executable}", "env")
    uv("pip", "sync", "-", "--python=env", stdin="alpha==1.0")
    assert [path.is_symlink() for path in configured.root.glob("env/lib/*/site-packages/alpha/*.py")] == [True]


def test_relative_paths_mean_what_they_mean_to_uv(configured, monkeypatch):
    monkeypatch.delenv("UV_CACHE_DIR")
    wheel = tiny_wheel("local", "1.0")
    configured.write("../uv.toml", 'find-links = ["wheels"]\ncache-dir = "kept"')
    (configured.root.parent / "wheels").mkdir()
    (configured.root.parent / "wheels" / wheel.filename).write_bytes(wheel.content)
    output = Index(configured.root).uv("pip", "compile", "-", f"--python={sys.executable}", stdin="local")
    assert "local==1.0" in output
    assert (configured.root / "kept").is_dir()


@pytest.mark.parametrize("text", ["index = [", "index = 3", "a" + ".a" * 40 + " = 1"])
def test_a_damaged_file_is_bad_input(configured, text):
    configured.write("uv.toml", text)
    with pytest.raises(BadInput, match=str(configured.root)):
        Index(configured.root).releases("alpha", "2025")


def test_uvs_quote_of_a_bad_setting_is_left_out(configured):
    configured.write("uv.toml", 'index-url = "http://me:top secret@127.0.0.1:port/"')
    with pytest.raises(UvFailed) as raised:
        Index(configured.root).uv("pip", "compile", "-", "--offline")
    assert "secret" not in str(raised.value)


def test_all_of_pytorchs_packages_are_exempt_from_the_cutoff(configured, index, request_for, monkeypatch):
    # The backend itself is left out, as it would send uv to PyTorch's index.
    monkeypatch.setattr("crosspin.locking.resolver.target_options", lambda request: [])
    for package in ("torch", "torchvision"):
        index.add(package, "1.0", uploaded="2026-01-01")
    request = request_for("torch", "torchvision", torch_backend="cpu")
    assert compile_requirements(request, request.pins, Index(configured.root)).versions.keys() == set(request.pins)
