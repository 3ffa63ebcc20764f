"""A project's own suite, as it is."""

import socketserver
import threading
import tomllib

import pytest
from support import sample
from support.user_environment import make_environment, publish_series


@pytest.fixture
def application(folder, index):
    sample.publish(index)
    index.add("checker", "1.0.0")
    folder.write("requirements.txt", "encoder>=1.1\n")
    folder.write("requirements-test.txt", "-r requirements.txt\nchecker  # for tests\n")
    folder.write("src/app.py", "from encoder import MASK")
    folder.write("tests/data.txt", "old")
    suite = """
        import checker
        from src.app import MASK

        def test_data():
            assert open("tests/data.txt").read() == "old"
            open("litter.txt", "x").close()

        def test_mask():
            print("first line", *range(100), sep="\\n")
            assert min(MASK) > -1000
    """
    folder.write("tests/test_app.py", suite)
    return folder


def matrix(folder):
    return tomllib.loads((folder.root / "matrix/main.toml").read_text())


def test_init_finds_the_suite_and_run_says_which_test_fails_where(application, crosspin):
    crosspin("init", status=0)
    out = crosspin("run", status=1).out
    assert "tests/test_app.py::test_mask  encoder12" in out
    assert "(2 passed)" in out
    assert not (application.root / "litter.txt").exists()
    assert "first line" not in out
    assert "first line" in crosspin("log", "Encoder12", status=0).out
    assert "no log" in crosspin("log", "encoder11", status=2).err
    crosspin("accept", status=0)
    crosspin("report", status=0)
    assert "|`tests/test_app.py::test_mask`|`encoder12`|" in (application.root / "docs/compatibility.md").read_text()
    application.write("tests/data.txt", "new")
    assert all(cell["stale"] for cell in crosspin("list", "--json").cells.values())


@pytest.mark.parametrize(("refusals", "status", "visits"), [(2, "pass", 4), (99, "error", 3)])
def test_cells_that_collide_in_a_server_run_again_alone(application, crosspin, refusals, status, visits):
    visitors = []

    def answer(connection, address, server):
        visitors.append(address)
        connection.sendall(b"busy" if len(visitors) <= refusals else b"free")

    with socketserver.TCPServer(("127.0.0.1", 0), answer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        test = f"def test_it(): assert socket.create_connection({server.server_address}).recv(4) == b'free'"
        application.write("tests/test_app.py", f"import encoder, socket\n{test}")
        crosspin("init", status=0)
        run = crosspin("run", "--workers=2", "--json")
        server.shutdown()
    assert (run.statuses, len(visitors)) == ({"encoder11": status, "encoder12": status}, visits)


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ('connection to server at "127.0.0.1", port 5432 failed: Connection refused', "unknown"),
        ("Error 111 connecting to localhost:6379. Connection refused.", "unknown"),
        ("localhost:8000: Connection refused", "error"),
    ],
)
def test_a_database_that_is_not_running_is_no_verdict(application, crosspin, error, status):
    application.write("tests/test_app.py", f"def test_it(): raise RuntimeError({error!r})")
    crosspin("init", status=0)
    assert crosspin("run", "encoder11", "--json").statuses == {"encoder11": status}


def test_a_fix_that_the_shipped_table_knows_is_mentioned(application, crosspin):
    error = "cannot import name 'cached_download' from 'huggingface_hub'"
    application.write("tests/test_app.py", f"def test_it(): raise ImportError({error!r})")
    crosspin("init", status=0)
    assert "crosspin's own table has this error" in crosspin("run", "encoder11", status=1).out


def test_init_starts_from_the_declared_floor_and_the_installed_toolchain(folder, index, crosspin):
    publish_series(index, "alpha", {f"1.{minor}.0": "" for minor in range(9)}, requires=["tokens<2"])
    for package in ("tokens", "engine", "exact"):
        publish_series(index, package, {"1.0.0": "", "1.0.1": "", "1.1.0": ""})
    folder.write("requirements.txt", "alpha>=1.2\nengine\ntokens>=1\nexact==1.0.0")
    make_environment(folder.root / ".venv", "alpha", "engine==1.0.1")
    assert crosspin("init", "--axis", "alpha", "--axis", "exact", "--json").json["cells"][0] == "alpha12-exact1.0.0"
    assert [axis["range"] for axis in matrix(folder)["axes"]] == [">=1.2", "==1.0.0"]
    assert matrix(folder)["toolchain"] == ["engine==1.0.1", "tokens>=1"]


def test_init_works_in_a_folder_with_only_a_script(folder, index, crosspin):
    sample.publish(index)
    folder.write("convert.py", "import json, encoder\nassert min(encoder.MASK) > -1000")
    make_environment(folder.root / ".venv", "encoder==1.1.0")
    crosspin("init", status=0)
    assert crosspin("run", "--json").statuses == {"encoder10": "pass", "encoder11": "pass", "encoder12": "error"}


def test_an_allowed_finding_passes_and_stays_visible(project, crosspin):
    allow = 'allow = [{tensor = "ma*", reason = "only ever added to scores"}]'
    project.edit("matrix/sample.toml", 'workarounds = ["clamp"]', allow.replace("ma*", "bias"))
    assert crosspin("run", "enc12-pipe20", "--json").statuses == {"enc12-pipe20": "non-finite"}
    project.edit("matrix/sample.toml", "bias", "ma*")
    assert "Allowed: mask" in crosspin("run", "enc12-pipe20", status=0).out
    crosspin("accept", status=0)
    crosspin("report", status=0)
    assert "only ever added to scores" in (project.root / "docs/compatibility.md").read_text()
    project.edit("matrix/sample.toml", "only ever added to scores", "")
    assert "a reason" in crosspin("list", status=2).err


def test_a_command_does_not_find_or_overwrite_the_projects_old_outputs(project, crosspin):
    probe = 'id = "save"\ncommand = "python save.py"\ncwd = "project"\noutputs = "out/*.safetensors"'
    project.append("matrix/sample.toml", f"[[probes]]\n{probe}")
    project.write("out/model.safetensors", "mine")
    project.write("save.py", "")
    assert "wrote nothing" in crosspin("run", "enc11-pipe20", "--probe", "save", status=1).out
    project.write("save.py", "import converter, pathlib\nconverter.save([1], pathlib.Path('out/model.safetensors'))")
    crosspin("run", "enc11-pipe20", "--probe", "save", status=0)
    assert project.snapshot("out") == {"out/model.safetensors": b"mine"}


def test_list_shows_the_conflicts_that_lock_found(project, crosspin):
    crosspin("lock", status=0)
    assert [name for name, cell in crosspin("list", "--json").cells.items() if cell["lock"]] == ["enc10-pipe20"]
    assert "by its lock, conflict" in crosspin("list").out


def test_an_early_cutoff_holds_for_each_toolchain_package_that_existed_then(project, index, crosspin):
    index.add("converter", "2.0.0", uploaded="2024-12-01", source=sample.CONVERTER)
    publish_series(index, "helper", {f"1.{minor}.0": "" for minor in range(12)})
    project.edit("matrix/sample.toml", '"converter==1.0.0"', '"converter==2.0.0", "helper"')
    versions = crosspin("run", "enc11-pipe20", "--cutoff", "release", "--json", status=0).json["cells"][0]["versions"]
    assert (versions["converter"], versions["helper"]) == ("2.0.0", "1.4.0")


def test_a_newly_failing_test_does_not_hide_behind_an_accepted_failure(application, crosspin):
    crosspin("init", status=0)
    crosspin("run", "encoder12", status=1)
    crosspin("accept", status=0)
    crosspin("run", "encoder12", status=0)
    application.write(
        "tests/test_more.py", "import pytest\n@pytest.mark.parametrize('x', ['a|b'])\ndef test_it(x): 1 / 0"
    )
    crosspin("run", "encoder12", status=1)
    assert "newly failing: tests/test_more.py::test_it[a|b]" in crosspin("diff", status=1).out
    crosspin("accept", status=0)
    crosspin("report", status=0)
    assert r"|`tests/test_more.py::test_it[a\|b]`|" in (application.root / "docs/compatibility.md").read_text()


def test_a_test_can_walk_and_clear_the_projects_folders(application, crosspin):
    application.write("examples/a/one.txt", "")
    suite = """
        import pathlib, shutil
        def test_it():
            assert [each.name for each in pathlib.Path().rglob("one.*")] == ["one.txt"]
            shutil.rmtree("examples")
    """
    application.write("tests/test_app.py", suite)
    crosspin("init", status=0)
    crosspin("run", "encoder11", status=0)
    assert (application.root / "examples/a/one.txt").exists()


@pytest.mark.parametrize(
    ("name", "use"),
    [("tox.ini", "path.read_text()"), ("tests/data.txt", "path.write_text(path.read_text())")],
    ids=["configuration", "rewritten"],
)
def test_a_change_to_any_file_that_a_test_read_makes_it_stale(application, crosspin, name, use):
    application.write("tests/test_app.py", f"import pathlib\npath = pathlib.Path({name!r})\ndef test_it(): {use}")
    crosspin("init", status=0)
    crosspin("run", "encoder11", status=0)
    crosspin("accept", status=0)
    application.write(name, (application.root / name).read_text() + "# more")
    assert crosspin("list", "--json").cells["encoder11"]["stale"]


@pytest.mark.parametrize(
    "more", ["", '[tool.poetry]\npackage-mode = false\n[build-system]\nrequires = ["absent"]'], ids=["uv", "poetry"]
)
def test_an_application_is_not_built(folder, index, crosspin, more):
    sample.publish(index)
    folder.write("pyproject.toml", f'[project]\nname = "app"\nversion = "1"\ndependencies = ["encoder"]\n{more}')
    folder.write("main.py", "")
    folder.write("utils.py", "")
    crosspin("init", status=0)
    assert "project" not in matrix(folder)


@pytest.mark.parametrize("axis", ["encoder", "client"])
def test_the_extras_of_a_requirement_are_installed(application, index, crosspin, axis):
    index.add("client", "1.0.0", requires=['socks; extra == "proxy"'])
    index.add("socks", "1.0.0")
    application.write("requirements.txt", "encoder>=1.1\nclient[proxy]")
    application.write("tests/test_app.py", "import socks\ndef test_it(): pass")
    cells = crosspin("init", "--axis", axis, "--json", status=0).json["cells"]
    crosspin("run", cells[0], status=0)


@pytest.mark.parametrize(
    ("testpaths", "found"),
    [
        ("", ["tests", "lib/tests"]),
        ("{root}/lib", ["lib"]),
        ("tests/**.py", ["tests/test_app.py"]),
        (".", ["."]),
        ("../absent", ["tests", "lib/tests"]),
    ],
)
def test_init_finds_every_usual_folder_of_tests(application, crosspin, testpaths, found):
    for folder in ("lib", "build"):
        application.write(f"{folder}/tests/test_it.py", "")
    application.write("pytest.ini", f"[pytest]\ntestpaths = {testpaths.format(root=application.root)}")
    crosspin("init", status=0)
    assert [probe["test"] for probe in matrix(application)["probes"][1:]] == found


def test_an_open_quote_in_addopts_is_named(application, crosspin):
    crosspin("init", status=0)
    application.write("pytest.ini", '[pytest]\naddopts = -m "not slow')
    assert "pytest.ini: addopts" in crosspin("run", status=2).err


def test_check_does_not_run_a_release_in_place_of_a_git_install(application, crosspin):
    crosspin("init", status=0)
    crosspin("run", "encoder11", status=0)
    application.write("freeze.txt", "encoder==1.1.0\nchecker @ git+https://example.invalid/checker")
    assert crosspin("check", "freeze.txt", "--run", "--probe", "tests", "--json", status=3).json["basis"] == "none"


@pytest.mark.parametrize(
    ("name", "text"), [("src/test_app.py", ""), ("pytest.ini", "[pytest]\naddopts = --doctest-modules")]
)
def test_tests_in_other_places_make_the_whole_folder_the_suite(application, crosspin, name, text):
    application.write(name, text)
    crosspin("init", status=0)
    assert [probe["test"] for probe in matrix(application)["probes"][1:]] == ["."]
