"""A matrix's `command`."""

import pytest

SAVE = "import lib, pathlib\npathlib.Path('config.json').write_text('{}')\n"


def use(own, script, command="python {root}/convert.py", outputs=""):
    own.folder.write("convert.py", script)
    own.matrix(f'[[probes]]\nid = "a"\ncommand = "{command}"\noutputs = "{outputs}"')


@pytest.mark.parametrize("rest", [" && false", "; false", " | false", " > log"])
def test_shell_syntax_is_refused(own, rest):
    use(own, "", f"python {{root}}/convert.py{rest}")
    assert "runs without a shell" in own.crosspin("run", "lib10", status=2).err


def test_what_a_pattern_matches_beside_a_model_is_passed_over(own):
    use(own, f"{SAVE}lib.save([1.0], pathlib.Path('m.safetensors'))", outputs="*")
    assert own.run()["a"]["status"] == "pass"
    use(own, SAVE, outputs="*")
    assert own.run()["a"]["status"] == "error"


def test_a_failure_keeps_its_traceback_stage_and_origin(own):
    own.folder.write("helper.py", "from lib import absent")
    use(own, "import helper")
    result = own.run()["a"]
    assert (result["stage"], result["origin"]) == ("import", "helper.py")
    assert "from lib import absent" in result["output"]
