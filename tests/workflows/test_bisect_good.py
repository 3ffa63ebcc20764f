import pytest
from support.user_environment import make_environment

LOCKS = {
    "freeze.txt": "\ufeffLib==1.0.0\r\n\r\nother==1.0.0\r\ncore==1.0.0\r\n",
    "uv.lock": 'version = 1\n[[package]]\nname = "lib"\nversion = "1.0.0"\n'
    '[[package]]\nname = "core"\nversion = "1.0.0"\n[[package]]\nname = "windows-only"\nversion = "1"',
}


@pytest.fixture
def broken(folder, index):
    """lib 1.2 dropped `old`. Each release of lib needs its own release of core."""
    for minor in range(5):
        version, day = f"1.{minor}.0", f"2024-0{minor + 1}-01"
        index.add("core", version, uploaded=day)
        index.add("lib", version, uploaded=day, requires=[f"core=={version}"], source="old = 1" if minor < 2 else "")
        index.add("other", version, uploaded=day)
    make_environment(folder.root / ".venv", "lib", "other")
    folder.write("app.py", "import lib; exit(not hasattr(lib, 'old'))")
    return folder


def culprits(crosspin, *options, status=0):
    return crosspin("bisect", "--json", *options, "--", "python", "app.py", status=status).json["culprits"]


@pytest.mark.parametrize("name", LOCKS)
def test_it_names_the_first_bad_release_without_a_traceback(broken, crosspin, name):
    (broken.root / name).write_bytes(LOCKS[name].encode())
    assert culprits(crosspin, "--good", name) == [{"package": "lib", "before": "1.1.0", "after": "1.2.0"}]


def test_a_package_that_came_or_went_is_a_culprit_too(broken, crosspin):
    broken.write("good.txt", "lib==1.4.0\ncore==1.4.0")
    broken.write("app.py", "import importlib.util as u; exit(bool(u.find_spec('other')))")
    assert culprits(crosspin, "--good", "good.txt") == [{"package": "other", "before": None, "after": "1.4.0"}]


def test_nothing_is_blamed_where_the_good_versions_fail_too(broken, crosspin):
    broken.write("good.txt", "lib==1.2.0\ncore==1.2.0\nother==1.0.0")
    broken.write("bad.txt", "lib==1.3.0\ncore==1.3.0\nother==1.0.0")
    assert culprits(crosspin, "--good", "good.txt", "--bad", "bad.txt", status=1) == []


def test_the_cutoff_is_bisected_for_a_command(broken, crosspin):
    ends = ("--from", "2024-01-15", "--to", "2024-06-01")
    found = crosspin("bisect", "cutoff", *ends, "--json", "--", "python", "app.py", status=0).json
    assert "lib 1.2.0" in found["published"]
