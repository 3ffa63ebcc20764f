import pytest

from crosspin.answers.pasted.environment import read_environment
from crosspin.answers.pasted.text import MAX_BYTES, read_pasted
from crosspin.errors import BadInput

RELEVANT = {"transformers", "huggingface-hub", "torch", "python"}
EXPECTED = {"transformers": "4.40.1", "huggingface-hub": "0.22.2"}
TEXTS = {
    "freeze": "sentence-transformers==2.7.0\ntransformers==4.40.1\nhuggingface_hub==0.22.2\nsix @ file:///b/six",
    "list": "Package Version\n------- -------\nhuggingface-hub 0.22.2\ntransformers    4.40.1  /src/transformers",
    "show": "Name: transformers\nVersion: 4.40.1\nRequires: numpy\n---\nName: huggingface-hub\nVersion: 0.22.2",
    "conda list": "# Name Version Build\nhuggingface_hub 0.22.2 pyhd_0 conda-forge\ntransformers 4.40.1 pypi_0 pypi",
    "conda file": "dependencies:\n  - huggingface_hub=0.22.2=pyhd_0\n  - pip:\n      - transformers==4.40.1",
    "requirements": (
        "Transformers[torch] == 4.40.1 \\\n    --hash=sha256:ab  # via x\n# transformers==1.0\n"
        "huggingface-hub==0.22.2 ; python_version >= '3'\nhuggingface-hub==0.1.0 ; python_version < '3'"
    ),
    "pyproject": '[project]\ndependencies = ["transformers==4.40.1", "huggingface_hub==0.22.2"]',
    "cli env": "- `transformers` version: 4.40.1\n- Huggingface_hub version: 0.22.2\n- PyTorch version: not installed",
    "chat": "It broke:\n> ```\n> transformers==4.40.1\n> huggingface-hub==0.22.2\n> ```\nAny idea?",
    "pipdeptree": "transformers==4.40.1\n\u251c\u2500\u2500 huggingface-hub [required: >=0.19,<1, installed: 0.22.2]",
    "old pipdeptree": "transformers==4.40.1\n  - huggingface-hub [required: Any, installed: 0.22.2]",
    "uv pip tree": "transformers v4.40.1\n\u2502   \u2514\u2500\u2500 huggingface-hub v0.22.2 (*)",
    "Pipfile.lock": (
        '{"default": {"transformers": {"version": "==4.40.1"}, "huggingface-hub": {"version": "==0.22.2"}}}'
    ),
    "JSON and pip's notice": (
        '[{"name": "transformers", "version": "4.40.1"}, {"name": "huggingface_hub", "version": "0.22.2"}]\n\n'
        "[notice] A new release of pip is available: 23.2.1 -> 26.2"
    ),
    "a forked uv.lock": "\n".join(
        f'[[package]]\nname = "{name}"\nversion = "{version}"\nresolution-markers = ["python_full_version {python}"]'
        for name, version, python in [
            ("transformers", "4.40.1", ">= '3.9'"),
            ("huggingface-hub", "0.22.2", ">= '3.10'"),
            ("huggingface-hub", "0.20.0", "< '3.10'"),
        ]
    ),
    "a second version in passing": "It ran with transformers==4.30.0.\ntransformers==4.40.1\nhuggingface-hub==0.22.2",
    "prose": "I have sentence transformers 2.7.0, transformers 4.40.1 and hub 0.22.2.",
}


def relevant_versions(text):
    return {name: each for name, each in read_environment(text, RELEVANT).versions.items() if name in RELEVANT}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_format_gives_the_same_versions(tmp_path, text, encoding):
    (tmp_path / "pasted").write_text(text, encoding=encoding, newline="\r\n")
    assert relevant_versions(read_pasted(str(tmp_path / "pasted"))) == EXPECTED


def test_a_range_is_no_version():
    environment = read_environment("transformers>=4.40,<5\ntorch==2.2.2+cu121", RELEVANT)
    assert (environment.versions, environment.ranges) == ({"torch": "2.2.2"}, {"transformers": ">=4.40,<5"})


def test_two_versions_of_one_package_are_refused():
    with pytest.raises(BadInput, match=r"two different versions of transformers, 4\.40\.1 and 4\.41\.0"):
        read_environment("transformers==4.40.1\ntransformers 4.41.0", RELEVANT)


def test_an_oversized_text_is_refused(tmp_path):
    (tmp_path / "large").write_bytes(b"x" * (MAX_BYTES + 1))
    with pytest.raises(BadInput, match="limit"):
        read_pasted(str(tmp_path / "large"))


@pytest.mark.parametrize(
    "text",
    [
        "transformers 4.40.1 /src/transformers",
        "-e /src/transformers",
        "-e git+https://example.org/transformers.git@abc#egg=transformers",
        "# Editable install with no version control (transformers==4.40.1)\n-e /src/work",
        "transformers @ https://example.org/transformers-4.40.1-py3-none-any.whl",
        "Name: transformers\nVersion: 4.40.1\nLocation: /env\nEditable project location: /src",
        '[{"name": "transformers", "version": "4.40.1", "editable_project_location": "/src"}]',
        '[[package]]\nname = "transformers"\nversion = "4.40.1"\nsource = { git = "https://example.org/t" }',
    ],
)
def test_an_install_from_elsewhere_is_not_taken_for_the_release(text):
    environment = read_environment(text, RELEVANT)
    assert environment.elsewhere | environment.unversioned >= {"transformers"}
