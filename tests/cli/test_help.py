import shlex
import shutil
import subprocess
from importlib import metadata

import pytest
from support.command import Crosspin

from crosspin.cli.parser import COMMANDS, build_parser

crosspin = Crosspin()


def test_the_version_is_the_packages():
    assert crosspin("--version", status=0).out == f"crosspin {metadata.version('crosspin')}\n"


def test_the_help_groups_the_commands_by_job():
    out = crosspin("--help", status=0).out
    words = ["Something broke", "  explain", "Test my project", "  init", "Keep a table", "  nightly"]
    assert sorted(words, key=out.index) == words


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_ends_with_an_example_that_parses(name):
    example = shlex.split(crosspin(name, "--help", status=0).out.splitlines()[-1].partition(" >")[0].split(" -- ")[0])
    assert example[:2] == ["crosspin", name]
    assert build_parser([name]).parse_args(example[1:]).command == name


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_an_option():
    script = crosspin("completion", "bash", status=0).out
    ask = 'COMP_WORDS=(crosspin run --no-re); COMP_CWORD=2; _shtab_crosspin; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash"], input=f"{script}\n{ask}", capture_output=True, text=True).stdout == "--no-reuse\n"
