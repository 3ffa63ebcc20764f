"""No secret is stored, published or left in the cache."""

import json
from urllib.parse import quote_plus

import pytest
from support.user_environment import make_environment

from crosspin.utils.text import scrub

TAIL = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3h"


@pytest.mark.parametrize(
    "text",
    [
        *(f"401 for {start}{TAIL}" for start in ("hf_", "ghp_", "sk-", "sk-ant-api03-", "glpat-", "xoxb-", "AIza")),
        f"{{'api_key': '{TAIL}'}}",
        f"Client(password={TAIL})",
        f"Authorization: Bearer {TAIL}",
        f"postgresql://bob:{TAIL}@db/x",
        f"token='hf_{TAIL[:9]}...{TAIL[-9:]}'",
        f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}\n-----END",
    ],
)
def test_a_token_of_a_known_shape_is_masked(text):
    assert TAIL[:8] not in scrub(text)


@pytest.mark.parametrize(
    "text",
    [
        "cannot import name 'hf_hub_download_with_a_long_name'",
        "KeyError: 'input_ids'",
        "pad_token_id=50256, eos_token='<|endoftext|>'",
        "key=model.layers.0.self_attn.q_proj.weight",
        "task-classification-with-2-labels",
    ],
)
def test_an_ordinary_error_stays(text, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "input_ids")
    assert scrub(text) == text


@pytest.mark.parametrize("saved", ['\ufeffexport db_password="{}"\r\n', "DB_PASSWORD={} # mine", "URL=redis://:{}@db"])
def test_the_value_of_a_secret_variable_is_masked_even_when_cut_short(saved, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(saved.format("correct-horse-battery"), encoding="utf-8")
    monkeypatch.setenv("SERVICE_TOKEN", "plain words")
    assert scrub("correct-horse-battery 'correct-h...-battery' plain words", [tmp_path]) == (
        "<secret> '<secret>...<secret>' <secret>"
    )


@pytest.mark.parametrize("spell", [str, repr, json.dumps, quote_plus])
@pytest.mark.parametrize("value", ["/Kx/9fLq2+Zw", "p@ss\\word é"])
def test_a_secret_is_masked_however_it_is_spelt_and_from_a_file_above_the_project(value, spell, tmp_path):
    (tmp_path / ".env").write_text(f"AWS_SECRET_ACCESS_KEY='{value}'", encoding="utf-8")
    assert scrub(spell(value), [tmp_path / "project"]).strip("'\"") == "<secret>"


def test_a_command_with_a_secret_is_not_saved(folder, crosspin):
    refused = crosspin("try", "--save", "--axis", "lib", "--", "python", "a.py", f"hf_{TAIL}", status=2)
    assert "would write a secret" in refused.err


def holding(secret, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if secret in path.read_bytes()]


def test_no_secret_of_a_failing_test_is_stored_or_published(own, cache):
    own.folder.write(".env", "MY_SECRET=made-up-value")
    test = """
        import pytest
        SECRET = open(".env").read().partition("=")[2]
        @pytest.mark.parametrize("given", [SECRET])
        def test_one(probe, given):
            probe.once(lambda: (probe.note(given), probe.fact("login", given)), content="", packages=[])
            print(given)
            raise ValueError(given)
    """
    assert own.result(test)["error"] == "ValueError: <secret>"
    for command in (["accept"], ["report"], ["report", "--out=site"]):
        own.crosspin(*command, status=0)
    assert holding(b"made-up-value", own.folder.root, cache) == [own.folder.root / ".env"]


def test_a_token_in_a_result_that_was_stored_unmasked_is_not_published(own):
    own.result("def test_one(): raise ValueError('PLACE')")
    own.crosspin("accept", status=0)
    (stored,) = own.folder.root.glob("reports/accepted/*/*.jsonl")
    stored.write_text(stored.read_text().replace("PLACE", f"hf_{TAIL}"))
    own.crosspin("report", status=0)
    own.crosspin("report", "--out=site", status=0)
    assert holding(TAIL.encode(), own.folder.root / "docs", own.folder.root / "site") == []


def test_the_cache_is_private_and_keeps_none_of_the_users_source(folder, index, crosspin, cache):
    index.add("lib", "1.0.0")
    make_environment(folder.root / ".venv", "lib")
    folder.write("settings.py", "WORDS = 'only in the source'")
    crosspin("fix", "--", "python", "-c", "import settings, lib", status=0)
    assert holding(b"only in the source", cache) == []
    assert {part.stat().st_mode & 0o077 for part in cache.iterdir()} == {0}
