"""The `probe` fixture, called as a project's own tests call it."""

import pytest

WITH_WORKAROUND = '[[probes]]\nid = "a"\ntest = "test_a.py"\nworkarounds = ["patch"]'


def test_each_test_finds_the_folder_empty(own):
    test = """
        import lib
        def test_one(probe): lib.save([1.0], probe.folder / "m.safetensors")
        def test_two(probe): probe.scan(probe.folder / "m.safetensors")
    """
    assert "no such file" in own.result(test)["error"]


def test_arguments_of_other_types_are_stored_as_text(own):
    test = """
        def test_one(probe):
            probe.note(3)
            probe.fact("shape", (1, 2))
            probe.record(1, "inaccurate", ValueError("far"), psnr=None)
    """
    result = own.result(test)
    assert (result["status"], result["error"], result["notes"]) == ("inaccurate", "far", ["3"])
    assert result["facts"] == {"shape": "(1, 2)"}


def test_a_probe_whose_only_checks_are_skipped_is_untestable(own):
    skipped = "import pytest\ndef test_one(probe):\n    with probe.check('c'): pytest.xfail('no')\n"
    assert own.result(skipped)["status"] == "untestable"
    assert own.result(f"{skipped}    with probe.check('d'): pass")["status"] == "pass"


@pytest.mark.parametrize("evasion", ["skip", "xfail"])
def test_a_workaround_does_not_rescue_by_leaving_the_failing_test_out(own, evasion):
    own.matrix(WITH_WORKAROUND)
    test = f"""
        import pytest
        def test_import(): pass
        def test_convert(probe):
            if probe.workaround:
                pytest.{evasion}("cannot patch")
            1 / 0
    """
    own.folder.write("test_a.py", test)
    cell = own.crosspin("run", "lib10", "--json", status=1).cells["lib10"]
    assert ([each["status"] for each in cell["results"]], cell["rescued_by"]) == (["error", "untestable"], [])


def test_a_step_that_calls_a_package_outside_its_key_is_not_reused(own, index):
    for version, value in {"1.0.1": "1", "1.1.1": "0"}.items():
        index.add("lib", version, source=f"def value(): return {value}")
    own.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"\nneeds = ["tool"]')
    test = """
        import lib
        def test_one(probe): probe.once(lambda: 1 / lib.value(), content="same", packages=["tool"])
    """
    own.folder.write("test_a.py", test)
    assert own.both_cells() == ["pass", "error"]


def test_scan_follows_a_link_before_it_goes_up(own):
    test = """
        import lib
        def test_one(probe):
            (probe.folder / "deep/inner").mkdir(parents=True)
            (probe.folder / "link").symlink_to("deep/inner")
            lib.save([1.0], probe.folder / "m.safetensors")
            lib.save([float("inf")], probe.folder / "deep/m.safetensors")
            probe.scan(probe.folder / "link/../m.safetensors")
    """
    assert own.result(test)["status"] == "non-finite"


def test_a_warning_from_compiling_is_met_in_every_cell(own):
    own.folder.write("helper.py", "X = 1 is 1")
    own.folder.write("pytest.ini", "[pytest]\nfilterwarnings = error")
    own.folder.write("test_a.py", "def test_one(): import helper")
    own.folder.write("test_b.py", "import warnings\ndef test_one(): warnings.simplefilter('ignore'); import helper")
    own.matrix('[[probes]]\nid = "b"\ntest = "test_b.py"\n[[probes]]\nid = "a"\ntest = "test_a.py"')
    assert {id: each["status"] for id, each in own.run().items()} == {"b": "pass", "a": "error"}


def test_the_faulthandler_settings_of_a_strict_configuration_are_known(own):
    own.folder.write("pytest.ini", "[pytest]\naddopts = --strict-config\nfaulthandler_timeout = 60")
    assert own.result("def test_one(): pass")["status"] == "pass"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("data.bin", "open(ROOT / 'data.bin', 'r+').close()"),
        ("sub/pyproject.toml", "(ROOT / 'sub/pyproject.toml').read_text()"),
        ("data.txt", "subprocess.run(f'cat {ROOT}/data.txt > /dev/null', shell=True)"),
        ("data.txt", "subprocess.run(['true', f'--file={ROOT}/data.txt'])"),
        ("m.safetensors", "probe.scan(ROOT / 'm.safetensors')"),
    ],
)
def test_a_file_that_is_read_in_another_way_is_an_input(own, name, line):
    own.folder.write(name, "")
    head = "import pathlib, subprocess\nROOT = pathlib.Path(__file__).parent\n"
    assert name in own.result(f"{head}def test_one(probe): {line}")["inputs"]


def test_a_child_that_the_kernel_kills_is_unknown(own):
    test = "import subprocess\ndef test_one(): subprocess.run(['sh', '-c', 'kill -9 $$'], check=True)"
    assert own.result(test)["status"] == "unknown"
