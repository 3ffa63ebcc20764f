"""What a project declares: its dependencies, and the modules that it installs."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet

from crosspin.answers.pasted.documents import read_document
from crosspin.answers.pasted.lines import read_lines
from crosspin.answers.pasted.mentions import from_requirement
from crosspin.answers.pasted.text import read_pasted, tidy
from crosspin.errors import BadInput
from crosspin.locking.own_wheel import build_own_wheel
from crosspin.locking.uv import Uv


@dataclass(frozen=True)
class Survey:
    dependencies: dict[str, SpecifierSet]
    installs: tuple[str, ...]  # the wheel's top-level folders and files; none if the project is no package

    @property
    def modules(self) -> list[str]:
        return [name for each in self.installs if (name := each.removesuffix(".py")).isidentifier()]


def survey(root: Path, uv: Uv) -> Survey:
    pyproject, requirements = root / "pyproject.toml", root / "requirements.txt"
    text = tidy(read_pasted(str(pyproject))) if pyproject.is_file() else ""
    installs: tuple[str, ...] = ()
    if (root / "setup.py").is_file() or "[project]" in text or "[build-system]" in text:
        wheel = build_own_wheel(root, (), uv)
        with zipfile.ZipFile(wheel.path) as archive:
            names = {name.partition("/")[0] for name in archive.namelist()}
        installs = tuple(sorted(name for name in names if not name.endswith((".dist-info", ".data"))))
        mentions = [mention for each in wheel.requires for mention in from_requirement(each)]
    else:
        mentions = read_document(text)
    if not mentions and requirements.is_file():
        mentions = list(read_lines(tidy(read_pasted(str(requirements))), ()))
    dependencies = {
        each.package: SpecifierSet(f"=={each.version}") if isinstance(each.version, str) else each.version
        for each in mentions
        if each.version is not None and each.package != "python" and (not each.marker or each.marker.evaluate())
    }
    if not dependencies:
        raise BadInput("found no dependencies to vary in pyproject.toml, setup.py or requirements.txt")
    return Survey(dependencies, installs)
