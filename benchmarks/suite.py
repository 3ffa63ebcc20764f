"""Times a small project's own pytest suite on 12 cells, against `tox -p` with tox-uv. docs/speed.md has the method.

python benchmarks/suite.py
"""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from measuring import CROSSPIN, measure

FLASKS, CLICKS = ("2.3.3", "3.0.3", "3.1.0", "3.1.1"), ("8.1.3", "8.1.8", "8.2.1")
ROUNDS, CUTOFF = 3, "2026-12-24"
APP = """import flask
app = flask.Flask(__name__)
app.add_url_rule("/<int:number>", "square", lambda number: {"square": number**2})
"""
TESTS = """import pytest
from shop import app

@pytest.mark.parametrize("number", range(100))
def test_square(number):
    assert app.test_client().get(f"/{number}").json == {"square": number**2}
"""
PYPROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "shop"
version = "1"
dependencies = ["flask", "click"]
"""
MATRIX = f"""format = 1
cutoff = {CUTOFF}
python = "{sysconfig.get_python_version()}"
project = "."
[[axes]]
package = "flask"
versions = {json.dumps(FLASKS)}
[[axes]]
package = "click"
versions = {json.dumps(CLICKS)}
[[probes]]
id = "tests"
test = "tests"
"""


def tox_ini():
    cells = {f"cell{number}": pair for number, pair in enumerate(itertools.product(FLASKS, CLICKS))}
    head = f"[tox]\nenv_list = {', '.join(cells)}\n[testenv]\npackage = wheel\nwheel_build_env = .pkg\n"
    head += f"pass_env = SSL_*, UV_*\nset_env = UV_EXCLUDE_NEWER = {CUTOFF}\ncommands = pytest -q\n"
    sections = (
        f"[testenv:{name}]\ndeps = pytest\n  flask=={flask}\n  click=={click}\n"
        for name, (flask, click) in cells.items()
    )
    return head + "".join(sections)


def write_project(folder, files):
    files |= {"src/shop/__init__.py": APP, "tests/test_shop.py": TESTS, "pyproject.toml": PYPROJECT}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def main(scratch):
    """Each way starts with no environment and no cache of its own. A first round is for the downloads."""
    ours = write_project(scratch / "ours", {"matrix/main.toml": MATRIX})
    theirs = write_project(scratch / "theirs", {"tox.ini": tox_ini()})
    subprocess.run([*CROSSPIN, "lock"], cwd=ours, check=True)
    out, seconds = scratch / "out", {"crosspin run": [], "tox -p": []}
    for number in range(ROUNDS + 1):
        measured = measure([*CROSSPIN, "run", "--json"], ours, out=out, cache=scratch / f"cache{number}")
        assert [cell["status"] for cell in json.loads(out.read_text())["cells"]] == ["pass"] * 12
        seconds["crosspin run"].append(measured.seconds)
        seconds["tox -p"].append(measure([sys.executable, "-m", "tox", "-p", "auto"], theirs, out=out).seconds)
        assert "congratulations" in out.read_text()
        shutil.rmtree(theirs / ".tox")
    for way, times in seconds.items():
        print(f"{way}: {statistics.median(times[1:]):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
