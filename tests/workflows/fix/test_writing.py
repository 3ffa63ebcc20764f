import json

import pytest

from crosspin.workflows.fix.project import read_project
from crosspin.workflows.fix.writing import NotWritable, write_fix

PINS = {"my-lib": "2.0", "gone": "", "new": "1.0"}


def write(folder, python=""):
    return write_fix(read_project(folder.root, ["python"]), PINS, python, {}, folder.root)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "requirements.txt",
            "# top\nzebra\nMy_Lib[fast] >= 1, <2  # why\n\ngone==3",
            "# top\nzebra\nMy_Lib[fast]==2.0  # why\n\n# gone==3\nnew==1.0\n",
        ),
        (
            "requirements.txt",
            'my-lib<2; sys_platform == "win32"\n',
            'my-lib<2; sys_platform == "win32"\nmy-lib==2.0\nnew==1.0\n',
        ),
        ("requirements.txt", "my-lib<2; os_name != 'nt'\n", "my-lib==2.0; os_name != 'nt'\nnew==1.0\n"),
        (
            "environment.yml",
            "dependencies:\n- pip:\n  # why\n    - my_lib\n",
            "dependencies:\n- pip:\n    - new==1.0\n  # why\n    - my_lib==2.0\n",
        ),
        (
            "pyproject.toml",
            '[project]\ndependencies = [\n  "zebra", # why\n  "my_lib[fast]>=1",\n  "gone",\n]\n',
            '[project]\ndependencies = [\n  "zebra", # why\n  "my_lib[fast]==2.0",\n  "new==1.0",\n]\n',
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\nMy_Lib = { version = "^1", extras = ["fast"] } # why\ngone = "*"\n',
            '[tool.poetry.dependencies]\nMy_Lib = { version = "2.0", extras = ["fast"] } # why\nnew = "1.0"\n',
        ),
        (
            "environment.yml",
            "dependencies:\n  - my-lib=1.0=py_0 # why\n  - gone\nname: mine\n",
            "dependencies:\n  - my-lib=2.0 # why\n#   - gone\n  - pip\n  - pip:\n    - new==1.0\nname: mine\n",
        ),
    ],
)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_pins_change(folder, name, before, after, start, line_end):
    path = folder.root / name
    path.write_bytes((start + before.replace("\n", line_end)).encode())
    assert f"+++ b/{name}" in write(folder)
    assert path.read_bytes() == (start + after.replace("\n", line_end)).encode()


def test_a_pin_is_changed_in_the_file_that_has_it(folder):
    main, base = folder.write("requirements.txt", "-r base.txt\n"), folder.write("base.txt", "my-lib==1\n")
    write(folder, python="3.10")
    assert (main.read_text(), base.read_text()) == ("-r base.txt\nnew==1.0\n", "my-lib==2.0\n")
    assert (folder.root / ".python-version").read_text() == "3.10\n"


def test_a_bound_in_a_file_of_constraints_moves_too(folder):
    main, bounds = folder.write("requirements.txt", "-c bounds.txt\n"), folder.write("bounds.txt", "my-lib<2\n")
    write(folder)
    assert (main.read_text(), bounds.read_text()) == ("-c bounds.txt\nmy-lib==2.0\nnew==1.0\n", "my-lib==2.0\n")


def test_dynamic_dependencies_are_written_where_they_come_from(folder):
    folder.write("pyproject.toml", '[project]\ndynamic = ["dependencies"]\n[tool.uv]\n')
    folder.write("requirements.txt", "my-lib\n")
    assert "pyproject" not in write(folder)


def test_only_the_packages_of_a_notebooks_pip_lines_count(folder):
    lines = "!pip install -q numpy 'tqdm>=4' -r x.txt && echo done\n%pip install --target lib -U scipy > log; python x"
    folder.write("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": lines}]}))
    assert read_project(folder.root, ["a.ipynb"]).requirements == ("numpy", "tqdm>=4", "scipy")


def test_nothing_is_written_unless_all_of_it_can_be(folder):
    folder.write("requirements.txt", "-r base.txt\nzebra==1 --hash=sha256:00\n")
    folder.write("base.txt", "my-lib==1\n")
    before = folder.snapshot(".")
    with pytest.raises(NotWritable, match="hashes"):
        write(folder, python="3.10")
    assert folder.snapshot(".") == before
