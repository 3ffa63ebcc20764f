"""An environment that Poetry filled gets its packages from the project's sources."""

import pytest

from crosspin.errors import BadInput
from crosspin.utils.cutoffs import now

PRIVATE = ["1.0", "2.0"]


@pytest.fixture
def source(configured, private):
    def write(priority="primary", before=""):
        entry = f'[[tool.poetry.source]]\nname = "My-Corp"\nurl = "{private.url}"\npriority = "{priority}"'
        configured.write("pyproject.toml", f"\ufeff{before}\n{entry}".replace("\n", "\r\n"))

    return write


def test_a_primary_source_turns_the_public_index_off(user, source, index):
    source()
    assert user.finds("poetry") == PRIVATE
    assert user.finds("poetry", "top") == []
    assert not index.requests


def test_a_primary_source_comes_before_the_public_index(user, source):
    source(before='[[tool.poetry.source]]\nname = "PyPI"')
    assert user.installs("poetry", "top") == {"top-1.0", "acme-2.0"}


@pytest.mark.parametrize(("priority", "found"), [("Supplemental", ["1.0"]), ("explicit", [])])
def test_lower_priorities(user, source, private, index, priority, found):
    private.add("own", "1.0")
    source(priority)
    assert user.finds("poetry") == ["9.0"]
    assert user.finds("poetry", "own") == found
    assert "/simple/" not in index.requests


@pytest.mark.parametrize("table", ["dependencies", "group.dev.dependencies"])
@pytest.mark.parametrize("place", ["variables", "file"])
def test_a_dependencys_source_with_a_login(user, configured, source, private, index, monkeypatch, table, place):
    private.login = "me:p@ss/word"
    if place == "file":
        configured.write("../user/pypoetry/auth.toml", '[http-basic.My-Corp]\nusername = "me"\npassword = "p@ss/word"')
    else:
        monkeypatch.setenv("POETRY_HTTP_BASIC_MY_CORP_USERNAME", "me")
        monkeypatch.setenv("POETRY_HTTP_BASIC_MY_CORP_PASSWORD", "p@ss/word")
    source("explicit", f'[tool.poetry.{table}]\ntop = "*"\nAcme = {{ version = "*", source = "my-corp" }}')
    assert user.finds("poetry") == PRIVATE
    assert user.installs("poetry", "top") == {"top-1.0", "acme-2.0"}
    assert "/simple/acme/" not in index.requests


@pytest.mark.parametrize(
    ("exemption", "newest"),
    [("", "2.0"), ('min-release-age-exclude = ["ACME"]', "3.0"), ('min_release_age_exclude_source = "my-corp"', "3.0")],
)
def test_a_cooldown(user, configured, source, private, exemption, newest):
    private.add("acme", "3.0", uploaded=now())
    source()
    configured.write("poetry.toml", f"[solver]\nmin-release-age = 7\n{exemption}")
    assert user.finds("poetry")[-1] == newest


def test_a_cooldown_lets_undated_files_through(user, source, private, monkeypatch):
    private.add("own", "1.0", uploaded="", requires=["Other.Own"])
    private.add("other-own", "1.0", uploaded="", requires=["acme"])
    private.add("acme", "3.0", uploaded=now())
    source()
    monkeypatch.setenv("POETRY_SOLVER_MIN_RELEASE_AGE", "7")
    assert user.installs("poetry", "own") == {"own-1.0", "other_own-1.0", "acme-2.0"}


@pytest.mark.parametrize(
    "text",
    [
        *("[", "source = 3", 'source = [{ name = "a" }]', 'source = [{ name = "a", url = "a", priority = "top" }]'),
        'dependencies.acme.source = "unknown"',
    ],
)
def test_a_bad_project_is_bad_input(user, configured, text):
    configured.write("pyproject.toml", f"[tool.poetry]\n{text}")
    with pytest.raises(BadInput):
        user.finds("poetry")
