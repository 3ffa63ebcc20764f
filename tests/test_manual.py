"""The manual's commands, links and generated reference, checked against the code."""

import functools
import os
import re
import runpy
import shlex
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

from crosspin.cli import _PASS_WORDS_ON
from crosspin.cli.parser import COMMANDS, build_parser
from crosspin.utils.platforms import current_platform

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=6)
CUTOFF = "2026-12-24"  # the tutorial's test sees no later release


@pytest.fixture(scope="module")
def reference() -> dict:
    return runpy.run_path(str(DOCS / "generate_reference.py"))


@functools.cache
def tokens(page: Path) -> list[Token]:
    """The page's blocks, and what is inside each."""
    blocks = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def contents(page: Path, *types: str) -> list[str]:
    return [token.content for token in tokens(page) if token.type in types]


def command_lines(page: Path) -> Iterator[list[str]]:
    """The arguments of each call of crosspin in the page's code blocks."""
    for block in contents(page, "fence", "code_block"):
        for call in re.findall(
            r"(?:^ *(?:\$ )?|\| |&& )(?=crosspin ([^`\n]*))", block.replace("\\\n", ""), re.MULTILINE
        ):
            lexer = shlex.shlex(call, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
            ends = {"|", "&&", ";", ">", ">>", "<"} | ({"--"} if words[0] in _PASS_WORDS_ON else set())
            yield words[: next((number for number, word in enumerate(words) if word in ends), None)]


def test_every_command_line_parses(capsys):
    parser, refused = build_parser(COMMANDS), []
    calls = [(page.name, arguments) for page in PAGES for arguments in command_lines(page)]
    for name, arguments in calls:
        try:
            parser.parse_args(arguments)
        except SystemExit as stop:
            if stop.code:
                refused.append(f"{name}: {shlex.join(arguments)}: {capsys.readouterr().err.splitlines()[-1]}")
    assert refused == []
    assert {arguments[0] for _, arguments in calls} >= set(COMMANDS)


def test_every_command_in_running_text_has_the_options_named(reference):
    """Such a mention may leave out arguments, so it cannot be parsed whole."""
    known = {name: parser._option_string_actions for name, parser in reference["command_parsers"]().items()}
    mentions = [
        (page.name, *found.groups())
        for page in PAGES
        for code in contents(page, "code_inline")
        if (found := re.match(r"crosspin ([a-z]+)(.*)", code.partition(" -- ")[0]))
    ]
    wrong = [
        (name, command, rest)
        for name, command, rest in mentions
        if command not in known or set(re.findall(r" (--?[a-z][\w-]*)", rest)) - set(known[command])
    ]
    assert mentions
    assert wrong == []


@functools.cache
def anchors(page: Path) -> set[str]:
    html = "".join(contents(page, "html_block", "html_inline"))
    headings = {token.attrs["id"] for token in tokens(page) if token.type == "heading_open"}
    return headings | set(re.findall(r'<a id="([^"]+)"', html))


def links(page: Path) -> set[str]:
    return {
        token.attrs.get("href") or token.attrs["src"] for token in tokens(page) if token.type in ("link_open", "image")
    }


def resolves(link: str, page: Path) -> bool:
    url = urlsplit(link)
    if url.scheme:
        return True
    target = (page.parent / unquote(url.path)).resolve() if url.path else page
    return target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))


def test_every_relative_link_resolves():
    assert [f"{page.name}: {link}" for page in PAGES for link in sorted(links(page)) if not resolves(link, page)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} - links(ROOT / "README.md") == set()


def test_the_reference_is_current(reference):
    committed = (DOCS / "commands.md").read_text(encoding="utf-8")
    assert committed == reference["render"](), "run `python docs/generate_reference.py`"


def test_every_matrix_key_is_explained(reference):
    structs = reference["MATRIX_TABLES"].values()
    keys = {field.encode_name for struct in structs for field in msgspec.structs.fields(struct)}
    assert keys - {code.strip("[]") for code in contents(DOCS / "matrices.md", "code_inline")} == set()


def steady(output: str) -> str:
    """Without dates, and with progress lines sorted: runs go side by side, and are numbered as they end."""
    output = re.sub(r"\d{4}-\d\d-\d\d", "DATE", output)
    output = re.sub(r"(?m)^\[[\d/]+\] ", "[N] ", output)
    return re.sub(r"(?m)(?:^\[N\] .*\n)+", lambda lines: "".join(sorted(lines[0].splitlines(keepends=True))), output)


def matches(shown: str, output: str) -> bool:
    """`...` stands for any lines if it is alone on its line, and for any part of a line otherwise."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line).replace(re.escape("..."), ".*") + r"\n"
        for line in steady(shown).splitlines()
    ]
    return bool(re.fullmatch("".join(lines), steady(output)))


def test_the_tutorial_prints_what_it_shows(folder, cache):
    """A block with a `title` is saved under that name. In a `console` block, each `$` line runs in a shell."""
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    page = page.replace("3.11", sysconfig.get_python_version()).replace("linux-x86_64", current_platform())
    elsewhere = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PYTHON", "UV_SYSTEM_PYTHON")  # would take the place of .venv
    variables = {name: value for name, value in os.environ.items() if name not in elsewhere}
    variables |= {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"], "UV_EXCLUDE_NEWER": CUTOFF}
    options = {"env": variables, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    status, ran = 0, []
    for block in (token for token in MARKDOWN.parse(page) if token.type == "fence"):
        if title := re.search(r'title="(.+)"', block.info):
            folder.write(title[1], block.content)
        elif block.info == "console":
            for step in re.split(r"(?m)^\$ ", block.content)[1:]:
                command, _, shown = step.partition("\n")
                done = subprocess.run(["sh", "-c", f"(exit {status}); {command}"], **options)  # for `echo $?`
                assert matches(shown, done.stdout), f"$ {command}\n{done.stdout}\nbut the page shows:\n{shown}"
                status = done.returncode
                ran += re.findall(r"^crosspin (\w+)", command)
                if command == "crosspin init":
                    matrix = folder.root / "matrix/main.toml"
                    matrix.write_text(re.sub(r"cutoff = \S+", f"cutoff = {CUTOFF}", matrix.read_text()))
    assert set(ran) >= {"fix", "try", "init", "lock", "run", "accept", "report"}
