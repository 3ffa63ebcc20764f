"""An environment that uv filled keeps uv's cooldown and `[tool.uv.sources]`."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from uv import find_uv_bin

from crosspin.errors import BadInput, Unavailable
from crosspin.locking.cooldown import cutoff_of
from crosspin.locking.index import Index, NotListed

EARLY, LATE = '"2022-01-01"', '"2024-01-01"'
COOLDOWNS = [
    (f"exclude-newer = {EARLY}", ""),
    ('exclude-newer = "2023-01-01T12:00:00Z"', ""),
    ('exclude-newer = "2023-01-02"', ""),
    ('exclude-newer = "1 week"', ""),
    ('exclude-newer = "P9000D"', ""),
    (f"exclude-newer = {EARLY}\npip.exclude-newer = {LATE}", ""),
    (f"exclude-newer-package = {{ ACME = {EARLY} }}\npip.exclude-newer-package = {{ top = false }}", ""),
    (f"exclude-newer = {EARLY}\nexclude-newer-package = {{ acme = false }}", ""),
    (f"exclude-newer = {EARLY}", "exclude-newer = false"),
    (f"exclude-newer = {LATE}", f"exclude-newer = {EARLY}"),
    (f"exclude-newer-package = {{ acme = {LATE} }}", f"exclude-newer-package = {{ acme = {EARLY} }}"),
    ("", f"exclude-newer = {EARLY}\nexclude-newer-package = {{ acme = false }}"),
]


@pytest.mark.parametrize(("top", "own"), COOLDOWNS)
def test_a_cooldown_is_uvs_and_a_caller_only_tightens_it(user, configured, private, top, own):
    configured.write("uv.toml", f'{top}\n[[index]]\nurl = "{private.url}"\n{own}')
    command = [find_uv_bin(), "pip", "compile", "-", "--no-header", f"--python={sys.executable}"]
    by_uv = subprocess.run(command, input="acme", capture_output=True, text=True, env=os.environ).stdout.split()
    newest = user.finds("uv")[-1:]
    assert [f"acme=={version}" for version in newest] == by_uv
    assert user.installs("uv", "acme", "--exclude-newer=2030-01-01") == {f"acme-{version}" for version in newest}
    assert user.installs("uv", "acme", "--exclude-newer=2021-06-01T00:00:00Z") == {"acme-1.0" for _ in newest}


def test_the_variable_holds_only_for_uvs_environment(user, configured, private, monkeypatch):
    configured.write("uv.toml", f"exclude-newer = {LATE}")
    monkeypatch.setenv("UV_INDEX", private.url)
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2022-01-01")
    assert user.finds("uv") == ["1.0"]
    assert user.finds("pip") == list(Index(user.root).releases("acme", "2030")) == ["1.0", "2.0"]


def test_a_file_as_users_save_it(user, configured, private):
    configured.write("uv.toml", f'\ufeffExclude_Newer = {EARLY}\r\nindex = [{{ url = "{private.url}" }}]\r\n')
    assert user.finds("uv") == ["1.0"]


@pytest.mark.parametrize("text", ["36 hours", "1 day, 12 hrs ago", "1d12h", "-P1DT12H", "pt2160m", "1.5d", "36:00:00"])
def test_durations(text):
    ago = datetime.now(UTC) - datetime.fromisoformat(cutoff_of(text))
    assert abs(ago - timedelta(hours=36)) < timedelta(minutes=1)


@pytest.mark.parametrize(
    "text",
    [
        *(f"exclude-newer = {value}" for value in ('"1 month"', '"P1M"', '""', "true", "7", '"2024-13-01"')),
        *("exclude-newer-package = 3", "sources = 3", 'sources.acme.index = "unknown"', "index = [{ name = 3 }]"),
        'sources.acme = { index = "a", marker = "?" }',
    ],
)
def test_a_bad_setting_is_bad_input(user, configured, private, text):
    configured.write("pyproject.toml", f"[tool.uv]\n{text}")
    with pytest.raises(BadInput):
        user.finds("uv")


def test_undated_releases(user, extra, monkeypatch):
    extra.add("acme", "1.0", uploaded="")
    monkeypatch.setenv("UV_INDEX", extra.url)
    assert user.index("uv").releases("acme", "2020") == {"1.0": ""}
    assert user.installs("uv", "acme", "--exclude-newer=2020-01-01") == {"acme-1.0"}
    with pytest.raises(NotListed):
        Index(user.root).uploads("acme")
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "7 days")
    assert user.finds("uv") == []


@pytest.fixture
def tie(configured, private, monkeypatch):
    private.login = "me:secret"
    monkeypatch.setenv("UV_INDEX_CORP_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_CORP_PASSWORD", "secret")

    def write(sources='ACME = { index = "corp" }', top="", own="explicit = true"):
        entry = f'[[tool.uv.index]]\nname = "corp"\nurl = "{private.url}"\n{own}'
        configured.write("pyproject.toml", f"[tool.uv]\n{top}\n{entry}\n[tool.uv.sources]\n{sources}")

    return write


@pytest.mark.parametrize("own", ["explicit = true", ""])
@pytest.mark.parametrize("top", ["", 'index-strategy = "unsafe-best-match"'])
def test_a_tied_name_comes_from_its_index(user, tie, index, top, own):
    tie(top=top, own=own)
    assert user.finds("uv") == ["1.0", "2.0"]
    assert user.installs("uv", "top") == {"top-1.0", "acme-2.0"}
    assert user.installs("uv", "acme==9.0") == set()
    assert "/simple/acme/" not in index.requests


def test_a_tied_name_that_its_index_lacks_comes_from_none(user, tie, index):
    tie('top = { index = "corp" }')
    assert user.finds("uv", "top") == []
    assert not index.requests
    assert user.finds("uv") == ["9.0"]


def test_a_tie_keeps_the_cooldown_and_holds_beside_a_uv_toml(user, configured, tie):
    tie()
    configured.write("uv.toml", f"exclude-newer = {EARLY}")
    assert user.finds("uv") == ["1.0"]
    tie(own="explicit = true\nexclude-newer = false")
    assert user.finds("uv") == ["1.0", "2.0"]
    assert user.installs("uv", "acme", "--exclude-newer=2022-01-01") == {"acme-1.0"}


@pytest.mark.parametrize(("marker", "newest"), [("python_version >= '3'", "2.0"), ("sys_platform == 'none'", "9.0")])
def test_a_tie_with_a_marker(user, tie, marker, newest):
    tie(f'acme = [{{ index = "corp", marker = "{marker}" }}]')
    assert user.finds("uv")[-1] == newest


def test_a_tied_index_that_is_down_is_unavailable(user, tie, private, index):
    tie()
    private.fail(503)
    with pytest.raises(Unavailable, match="the index corp"):
        user.installs("uv", "top")
    assert not index.requests


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_listing_never_passes_over_a_broken_index(user, private, index, monkeypatch, is_folder):
    private.fail(401)
    monkeypatch.setenv("UV_INDEX", (user.root / "unmounted").as_uri() if is_folder else private.url)
    monkeypatch.setenv("UV_INDEX_STRATEGY", "unsafe-best-match")
    with pytest.raises(Unavailable, match="an extra index"):
        user.index("uv").uploads("acme")
    assert not index.requests
