"""Local versions, epochs, and keys that are too deep."""

import tomllib

import pytest

DEEP = {"bare": "a" + ".a" * 2000 + " = 1", "quoted": "[a" + " . \"b.#\".'c'" * 100 + "]"}
MATRIX = """\
format = 1
cutoff = 2025-01-01
[[axes]]
package = "odd"
{values}
[[probes]]
id = "start"
command = "python -c pass"
"""


@pytest.fixture
def odd(folder, index):
    for version in ("2.7.0+cpu", "2.7.1+cpu", "2.8.0+cpu", "1!1.0", "1!1.0.1", "1!2"):
        index.add("odd", version)
    index.add("picky", "1.0", requires=["odd==2.7.0+cpu"])
    folder.write("matrix/main.toml", MATRIX.format(values='versions = ["2.7"]'))
    return folder


@pytest.mark.parametrize(
    ("values", "versions"),
    [
        ('versions = ["2.7.1+cpu", "1!1.0", "1!2"]', ["2.7.1+cpu", "1!1.0", "1!2"]),
        ('range = "<2.7.1"', ["2.7.0+cpu"]),
        ('range = "==1!1.0"', ["1!1.0"]),
    ],
)
def test_an_axis(odd, crosspin, values, versions):
    odd.write("matrix/main.toml", MATRIX.format(values=values))
    crosspin("lock", status=0)
    assert [cell["versions"]["odd"] for cell in crosspin("run", "--json", status=0).cells.values()] == versions
    crosspin("accept", status=0)
    crosspin("report", "--out=site", status=0)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("run odd2.7.1+cpu --cutoff=release", 0),
        ("run odd1!1.0", 0),
        ("run odd2.9.0+cpu", 2),
        ("run odd3!1.0", 2),
        ("run --probe=start --pin=odd==2.7.1+cpu", 0),
        ("run --probe=start --pin=odd==2.7.1+cu118", 2),
        ("run --probe=start --pin=odd>=2.7.1+cpu", 2),
        ("run --probe=start --pin=odd===banana", 2),
        ("run --probe=start --pin=odd==1!1.0 --pin=picky", 1),
        ("run --probe=start --pin=odd==2.7.1+cpu --pin=picky", 1),
        ("bisect odd --from=2.7.0+cpu --to=1!1.0 --probe=start", 1),
        ("bisect odd --from=2.7.0+gpu --to=3!1 --probe=start", 2),
    ],
)
def test_names_pins_and_bisection(odd, crosspin, command, status):
    outcome = crosspin(*command.split(), status=status)
    assert "odd" in outcome.out + outcome.err


@pytest.mark.parametrize("text", DEEP.values(), ids=DEEP)
@pytest.mark.parametrize(
    ("file", "command"),
    [("matrix/main.toml", "list"), ("pyproject.toml", "init"), ("tox.toml", "init"), ("pasted", "check pasted")],
)
def test_a_deep_key_never_reaches_a_parser(folder, index, crosspin, monkeypatch, text, file, command):
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    index.add("alpha", "1.0")
    folder.write("requirements.txt", "alpha")
    folder.write(file, text)
    said = crosspin(*command.split(), status=2).err
    assert not any(text in each for each in parsed)
    assert "dotted key" in said or file == "pasted"


def test_dots_in_strings_and_comments_are_no_key(odd, crosspin):
    dots = "a." * 100
    odd.edit("matrix/main.toml", "format = 1", f'format = 1 # {dots}\ntitle = "\\"{dots}"\nabout = """\n"{dots}"""')
    assert "odd27" in crosspin("list", status=0).out
