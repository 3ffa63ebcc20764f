"""An environment that pip filled gets its packages from where pip would."""

import hashlib
import os
import shutil
import ssl
import subprocess

import pytest
from support.index import LoopbackIndex
from support.wheels import tiny_wheel

from crosspin.errors import BadInput, Unavailable

PRIVATE = ["1.0", "2.0"]
PLACES = ["../system/pip/pip.conf", "../home/.pip/pip.conf", "../user/pip/pip.conf", "../env/pip.conf", "../given.conf"]


def test_without_an_index_of_pips_uvs_applies(user, private):
    assert user.finds("pip") == ["9.0"]


@pytest.mark.parametrize("installer", ["pip", "uv", "poetry"])
def test_pips_index_is_the_only_one(user, private, index, monkeypatch, installer):
    if installer != "pip":
        monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", private.url)
    assert [entry["url"] for entry in user.index(installer).uv.supply.indexes] == [private.url]
    assert user.finds(installer) == PRIVATE
    assert user.finds(installer, "top") == []
    assert not index.requests


def test_uvs_own_index_beats_pips_in_uvs_environment(user, private, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", private.url)
    assert user.finds("uv") == ["9.0"]


@pytest.mark.parametrize("public_is_extra", [False, True])
def test_a_private_name_is_not_sent_to_the_public_index(user, private, index, monkeypatch, public_is_extra):
    monkeypatch.setattr("pypi_simple.PYPI_SIMPLE_ENDPOINT", index.url)
    monkeypatch.setenv("UV_INDEX_STRATEGY", "unsafe-best-match")
    monkeypatch.setenv("PIP_INDEX_URL", private.url if public_is_extra else "")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index.url if public_is_extra else private.url)
    assert user.finds("pip") == PRIVATE
    assert user.installs("pip", "top") == {"top-1.0", "acme-2.0"}
    assert "/simple/acme/" not in index.requests


@pytest.mark.parametrize(("version", "source", "expected"), [("1.0", "", ["1.0", "2.0"]), ("1.0", "OURS = 1", ["1.0"])])
def test_a_folder_that_only_has_a_copy_of_a_public_file_hides_no_release(
    user, index, monkeypatch, version, source, expected
):
    for public in ("1.0", "2.0"):
        index.add("acme", public)
    index.add("top", "1.0", requires=["acme>=2"])
    wheel, page = tiny_wheel("acme", version, source=source), user.root / "wheels" / "acme"
    page.mkdir(parents=True)
    (page / wheel.filename).write_bytes(wheel.content)
    link = f"{wheel.filename}#sha256={hashlib.sha256(wheel.content).hexdigest()}"
    (page / "index.html").write_text(f'<a href="{link}">{wheel.filename}</a>')
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", page.parent.as_uri())
    index_of_pip = user.index("pip")
    assert list(index_of_pip.releases("acme", "9999")) == expected
    assert user.installs("pip", "top") == ({"top-1.0", "acme-2.0"} if "2.0" in expected else set())


@pytest.mark.parametrize("winner", range(len(PLACES)))
def test_a_later_file_wins(user, configured, private, index, monkeypatch, winner):
    for place in PLACES[:winner]:
        configured.write(place, f"[global]\nindex-url = {index.url}")
    configured.write(PLACES[winner], f"[global]\nindex-url = {private.url}")
    monkeypatch.setenv("PIP_CONFIG_FILE", PLACES[-1])
    assert user.finds("pip") == PRIVATE
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert user.finds("pip") == ["9.0"]


def test_install_beats_global_and_a_variable_beats_both(user, configured, private, index, monkeypatch):
    configured.write(PLACES[0], f"[install]\nindex-url = {private.url}")
    configured.write(PLACES[3], f"[global]\nindex-url = {index.url}\n[download]\nno-index = yes")
    assert user.finds("pip") == PRIVATE
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    assert user.finds("pip") == ["9.0"]


def test_a_file_as_users_save_it(user, configured, private):
    configured.write(PLACES[2], f"\ufeff[Global]\r\nExtra_Index_URL =\r\n  file:///no/such\r\n  {private.url}\r\n")
    assert user.finds("pip") == PRIVATE


@pytest.mark.parametrize(
    "text",
    ["index-url = secret", "[global]\nsecret", "[global]\na=secret\na=2"]
    + [f"[global]\n{key} = http://me:secret@[" for key in ("index-url", "no-index", "uploaded-prior-to")],
)
def test_a_bad_file_is_bad_input(user, configured, text):
    configured.write(PLACES[2], text)
    with pytest.raises(BadInput) as raised:
        user.finds("pip")
    assert "secret" not in str(raised.value)


def test_find_links_add_to_the_index(user, private, monkeypatch):
    (user.root / "wheels").mkdir()
    for wheel in (tiny_wheel("acme", "10.0"), tiny_wheel("acme-tools", "11.0")):
        (user.root / "wheels" / wheel.filename).write_bytes(wheel.content)
    monkeypatch.setenv("PIP_FIND_LINKS", "wheels missing")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", (user.root / "missing").as_uri())
    monkeypatch.setenv("PIP_UPLOADED_PRIOR_TO", "P7D")
    assert user.finds("pip") == ["9.0", "10.0"]
    monkeypatch.setenv("PIP_NO_INDEX", "Yes")
    assert user.finds("pip") == ["10.0"]


@pytest.mark.parametrize("place", ["url", "netrc"])
def test_a_login(user, configured, private, monkeypatch, place):
    private.login = "me:s@cret"
    configured.write("../home/.netrc", f"machine 127.0.0.1 login me password {'s@cret' if place == 'netrc' else 'old'}")
    monkeypatch.setenv("PIP_INDEX_URL", private.url.replace("//", "//me:s%40cret@" if place == "url" else "//"))
    commands, run = [], subprocess.run
    monkeypatch.setattr("subprocess.run", lambda command, **rest: commands.append(command) or run(command, **rest))
    assert user.finds("pip") == PRIVATE
    assert "127.0.0.1" not in str(commands)


@pytest.mark.parametrize("fault", [401, 403, 503, "drop", 404])
def test_a_private_index_that_fails_is_unavailable(user, private, index, monkeypatch, fault):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url.replace("//", "//me:secret@"))
    private.fail(fault, only="/acme/")
    with pytest.raises(Unavailable, match="an extra index") as raised:
        user.index("pip").uploads("acme")
    assert "secret" not in str(raised.value)
    assert "127.0.0.1" not in str(raised.value)
    if fault != 404:
        with pytest.raises(Unavailable):
            user.index("pip").uv("pip", "compile", "-", stdin="acme")
    assert not index.requests


def test_a_proxy(user, private, index, monkeypatch):
    monkeypatch.setenv("PIP_PROXY", private.url.removesuffix("/simple/"))
    assert user.finds("pip") == PRIVATE
    assert not index.requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("trust", ["PIP_CERT=both.pem", "PIP_TRUSTED_HOST=127.0.0.1"])
def test_certificates(user, monkeypatch, request, trust):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout - -addext subjectAltName=IP:127.0.0.1"
    made = subprocess.run([*command.split(), "-addext", "basicConstraints=CA:FALSE"], capture_output=True, check=True)
    (user.root / "both.pem").write_bytes(made.stdout)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="both.pem")
    tls.load_cert_chain("both.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    server = LoopbackIndex(tls)
    request.addfinalizer(server.close)
    server.add("acme", "1.0")
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("PIP_CLIENT_CERT", "both.pem")
    with pytest.raises(Unavailable, match="SSLError"):
        user.finds("pip")
    monkeypatch.setenv(*trust.split("="))
    assert user.finds("pip") == ["1.0"]


@pytest.mark.parametrize(("cooldown", "found"), [("2023-01-01", ["1.0"]), ("P7D", PRIVATE), ("P9000D", [])])
def test_a_cooldown(user, private, monkeypatch, cooldown, found):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    monkeypatch.setenv("PIP_UPLOADED_PRIOR_TO", cooldown)
    assert user.finds("pip") == found


def test_a_cooldown_needs_dates_except_in_a_folder(user, configured, private, monkeypatch):
    private.add("acme", "3.0", uploaded="")
    monkeypatch.setenv("PIP_INDEX_URL", private.url)
    assert user.finds("pip") == [*PRIVATE, "3.0"]
    monkeypatch.setenv("PIP_UPLOADED_PRIOR_TO", "P7D")
    with pytest.raises(Unavailable, match="no upload times"):
        user.finds("pip")
    wheel = tiny_wheel("acme", "4.0")
    configured.write("local/acme/index.html", f'<a href="{wheel.filename}">download</a>')
    (user.root / "local/acme" / wheel.filename).write_bytes(wheel.content)
    monkeypatch.setenv("PIP_INDEX_URL", (user.root / "local").as_uri())
    assert user.finds("pip") == ["4.0"]
