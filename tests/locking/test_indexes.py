"""Our reader of indexes against real uv, and an extra index that fails."""

import pytest

from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Lock
from crosspin.locking.resolver import compile_requirements, resolve

VERSIONS = ("1.0", "2.0", "3.0")
LOCKS = "matrix/locks/sample.linux-x86_64.jsonl"


@pytest.fixture
def agreed(configured, index, extra, request_for):
    """The releases of alpha that both uv and the reader find. The extra index has 2.0, and the default the others."""
    for version in VERSIONS:
        (extra if version == "2.0" else index).add("alpha", version)

    def compare(entry="", top=""):
        configured.write("uv.toml", f'{top}\n[[index]]\nname = "my-index"\nurl = "{extra.url}"\n{entry}')
        reader, request = Index(configured.root), request_for()
        by_uv = [v for v in VERSIONS if isinstance(compile_requirements(request, [f"alpha=={v}"], reader), Lock)]
        try:
            ours = list(reader.releases("alpha", request.cutoff))
        except Unavailable as error:
            assert "127.0.0.1" not in str(error)
            ours = []
        assert ours == by_uv
        return ours

    return compare


@pytest.mark.parametrize("strategy", ["first-index", "unsafe-first-match", "unsafe-best-match"])
@pytest.mark.parametrize("fault", [None, 401, 403, 404, 503, "empty"])
def test_strategies_and_faults(agreed, extra, strategy, fault):
    if fault:
        extra.fail(fault)
    assert ("2.0" in agreed(top=f'index-strategy = "{strategy}"')) == (fault is None)


def test_an_ignored_403(agreed, extra):
    extra.fail(403)
    assert agreed("ignore-error-codes = [403]") == ["1.0", "3.0"]


def test_an_explicit_index_is_not_asked(agreed):
    assert agreed("explicit = true") == ["1.0", "3.0"]


def test_upload_times_in_html(agreed, extra):
    extra.is_html = True
    extra.add("alpha", "3.0", uploaded="2026-01-01")
    assert agreed() == ["2.0"]


@pytest.mark.parametrize(("password", "found"), [("p@ss word", ["2.0"]), ("wrong", [])])
def test_a_login_in_variables(agreed, extra, monkeypatch, password, found):
    extra.login = "me:p@ss word"
    monkeypatch.setenv("UV_INDEX_MY_INDEX_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_MY_INDEX_PASSWORD", password)
    assert agreed() == found


def test_an_index_in_a_relative_folder(configured, extra, request_for):
    extra.is_html = True
    extra.add("alpha", "2.0")
    configured.write("../local/alpha/index.html", extra.answer("/simple/alpha/")[1].decode())
    configured.write("../uv.toml", 'index = [{ url = "./local" }]')
    assert list(Index(configured.root).releases("alpha", request_for().cutoff)) == ["2.0"]


@pytest.fixture
def mended(project, extra, monkeypatch):
    """The extra index has a release of tokens that ends the conflict of enc10-pipe20."""
    extra.add("tokens", "0.1.5", requires=["hub"])
    extra.login = "me:secret"
    monkeypatch.setenv("UV_INDEX", extra.url.replace("//", "//me:secret@"))
    return project


def lock(crosspin, status=0):
    return crosspin("lock", "--platform=linux-x86_64", "--json", status=status)


@pytest.mark.parametrize("strategy", ["first-index", "unsafe-best-match"])
@pytest.mark.parametrize(
    ("fault", "only"), [(404, ""), (404, "/tokens/"), ("empty", ""), (401, ""), (403, ""), (503, "")]
)
def test_an_outage_of_the_extra_index_is_unknown(mended, crosspin, extra, monkeypatch, strategy, fault, only):
    monkeypatch.setenv("UV_INDEX_STRATEGY", strategy)
    extra.fail(fault, only=only)
    outcomes = [lock(crosspin, status=3), crosspin("run", "enc10-pipe20", "--no-forced", "--json", status=3)]
    assert not (mended.root / LOCKS).exists()
    stored = [path.read_text() for path in mended.root.glob("reports/**/*") if path.is_file()]
    for text in (*stored, *(each.out + each.err for each in outcomes)):
        assert "secret" not in text
        assert "127.0.0.1" not in text


def test_an_outage_does_not_replace_what_was_locked_from_the_extra_index(mended, crosspin, extra):
    mended.edit(
        "matrix/sample.toml", 'quick = ["enc11-pipe20", "enc10-pipe20"]', 'grid = false\ncells = ["enc10-pipe10"]'
    )
    lock(crosspin)
    before = mended.snapshot("matrix")
    extra.fail(404)
    lock(crosspin, status=3)
    assert mended.snapshot("matrix") == before


def test_a_wheel_on_an_index_that_is_down_is_not_untestable(folder, index, extra, request_for, monkeypatch):
    index.add("alpha", "1.0", tag="py3-none-win_amd64")
    extra.add("alpha", "1.0")
    monkeypatch.setenv("UV_INDEX", extra.url)
    extra.fail(404)
    assert resolve(request_for("alpha==1.0"), Index(folder.root)).status == "unknown"


def test_a_release_on_an_index_that_is_down_is_no_mistake(mended, crosspin, extra):
    extra.fail(404)
    assert crosspin("run", "--pin=tokens==0.1.5", "--probe=assemble").status == 3


@pytest.mark.parametrize("evidence", ["front page", "another package"])
def test_a_conflict_stands_beside_an_extra_index_that_works(project, crosspin, extra, monkeypatch, evidence):
    extra.lists_projects = evidence == "front page"
    extra.add("unrelated" if extra.lists_projects else "converter", "1.0.0")
    monkeypatch.setenv("UV_INDEX", extra.url)
    assert lock(crosspin).statuses["enc10-pipe20"] == "conflict"


def test_a_stored_conflict_ends_when_the_index_has_other_files(project, crosspin, index):
    assert lock(crosspin).statuses["enc10-pipe20"] == "conflict"
    index.add("tokens", "0.1.5", uploaded="2024-01-01", requires=["hub"])  # from before the cutoff
    assert lock(crosspin).statuses["enc10-pipe20"] == "locked"


@pytest.mark.parametrize("fault", [429, 503, "drop", "cut"])
def test_a_listing_is_retried_as_often_as_uv_would(folder, index, monkeypatch, fault):
    pauses = []
    monkeypatch.setattr("urllib3.Retry.sleep", lambda retry, *_: pauses.append(retry.get_backoff_time()))
    monkeypatch.delenv("UV_HTTP_RETRIES")
    index.add("alpha", "1.0")
    index.fail(fault, times=3)
    assert Index(folder.root).uploads("alpha")
    assert pauses == [0, 2, 4]
    monkeypatch.setenv("UV_HTTP_RETRIES", "1")
    index.fail(fault, times=2)
    with pytest.raises(Unavailable):
        Index(folder.root).uploads("alpha")
