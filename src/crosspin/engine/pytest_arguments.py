"""The options that pytest gets for a cell's probes."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from crosspin.engine.judge.evidence import refused_arguments
from crosspin.specs.model import ProbeSpec

PLUGIN = "crosspin.cell.plugin"
# No built-in probe needs these, and setting them up is a fifth of pytest's start.
_UNUSED_PLUGINS = (
    *("debugging", "doctest", "junitxml", "legacypath", "monkeypatch", "pastebin"),
    *("recwarn", "setuponly", "setupplan", "stepwise", "subtests", "unittest"),
)


def pytest_arguments(
    spec: ProbeSpec, root: Path, run_folder: Path, without: Sequence[str], extra: Sequence[str], *, verbose: bool
) -> list[str]:
    """List the options. `without` are left out of the project's `addopts`, and `extra` will follow."""
    arguments = [
        *_configuration(spec, root, run_folder, without),
        *(f"--rootdir={root}", f"--confcutdir={root}", f"--basetemp={run_folder}/pytest"),
        *(() if spec.builtin else ("-p", PLUGIN)),
        # Uncaptured, a library's last words before a segfault still reach the host.
        *("--capture=no", "--continue-on-collection-errors", "--disable-warnings", "-q"),
    ]
    if not (spec.pytest_config and any(key.startswith("faulthandler") for key in spec.pytest_config.settings)):
        arguments += ["-p", "no:faulthandler"]  # its stack would bury those last words
    if spec.builtin:
        # `unraisableexception` only warns, and collects garbage several times at exit.
        arguments += ["-p", "no:cacheprovider", "-p", "no:unraisableexception"]
        arguments += ["-p", "xdist.plugin"] if extra else [f"-pno:{name}" for name in _UNUSED_PLUGINS]
    else:
        arguments += ["-o", f"cache_dir={run_folder}/cache"]
    is_read = extra or verbose or not spec.builtin  # formatting a traceback takes time
    return [*arguments, "--tb=short" if is_read else "--tb=no"]


def unknown_options(spec: ProbeSpec, output: str) -> list[str]:
    """List the options of the project's `addopts` that pytest refused, as those of a plugin that the cell lacks."""
    refused = refused_arguments(output)
    addopts = spec.pytest_config.addopts if spec.pytest_config else []
    return [word for word in addopts if word.startswith("-") and f" {word} " in f" {refused} "]


def _configuration(spec: ProbeSpec, root: Path, run_folder: Path, without: Sequence[str]) -> list[str]:
    config = spec.pytest_config
    if config is None:  # or pytest would look above the project
        (run_folder / "pytest.ini").write_text("[pytest]\n", encoding="utf-8")
        return ["-c", str(run_folder / "pytest.ini")]
    override = ["-o", f"addopts={shlex.join(_leave_out(config.addopts, without))}"] if without else []
    return ["-c", f"{root}/{config.path}", *override]


def _leave_out(words: Sequence[str], options: Sequence[str]) -> list[str]:
    """Drop each option with its value, if that is a word of its own."""
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = before in options and "=" not in before and not word.startswith("-")
        if word not in options and not is_value:
            kept.append(word)
    return kept
