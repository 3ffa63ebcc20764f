"""Adds a matrix and its tox configuration to another project."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.project import Project
from crosspin.utils.cutoffs import parse_cutoff
from crosspin.utils.files import write_atomically
from crosspin.utils.progress import Progress, Update
from crosspin.utils.requirements import checked_requirements, package_of
from crosspin.workflows.init.first_matrix import first_matrix
from crosspin.workflows.init.install_source import crosspin_requirement
from crosspin.workflows.init.setuptools_packages import with_explicit_packages
from crosspin.workflows.init.survey import survey
from crosspin.workflows.init.templating import GitHub, nightly_workflow
from crosspin.workflows.init.tox_config import read_config, with_crosspin
from crosspin.workflows.workspace import open_workspace

WORKFLOW = ".github/workflows/crosspin-nightly.yml"
_IGNORED = (".tox/", "reports/latest/")


@dataclass(frozen=True)
class Initialized:
    written: list[str]
    cells: list[str]


def init(
    root: Path, axes: Sequence[str], source: str | None, *, github: GitHub | None, progress: Progress
) -> Initialized:
    requirement = crosspin_requirement(source, root)
    read_config(root / "pyproject.toml")  # refuses a damaged one before a build tool reads it
    files, cells, installs = _matrix(root, axes)
    if github:
        files[WORKFLOW] = nightly_workflow(requirement, github)
    files = {name: text for name, text in files.items() if not (root / name).exists()}
    # Nothing is written until all of it has been worked out.
    files |= dict([with_crosspin(root, requirement, cells)])
    if pyproject := files.get("pyproject.toml") or read_config(root / "pyproject.toml"):
        files["pyproject.toml"] = with_explicit_packages(root, pyproject, installs)
    files[".gitignore"] = _with_ignored(read_config(root / ".gitignore"))
    changed = [name for name, text in files.items() if text != read_config(root / name)]
    for name in changed:
        write_atomically((root / name).resolve(), files[name].encode())
    if github and "file:" in requirement:
        progress(
            Update("The workflow installs crosspin from this machine's disk; use --from with a git+ URL for GitHub.")
        )
    return Initialized(changed, cells)


def _matrix(root: Path, axes: Sequence[str]) -> tuple[dict[str, str], list[str], tuple[str, ...]]:
    """The new files, a few cells, and what the project installs."""
    if Project(root).matrix_files:
        if axes:
            raise BadInput("there is a matrix already; add the axis to its file")
        matrices = open_workspace(root).matrices
        matrix = matrices.select()[0]
        return {}, list(matrix.file.quick) or matrices.expansion(matrix).names()[-1:], ()
    index = Index(root)
    found = survey(root, index.uv)
    asked = [package_of(each) for each in checked_requirements(axes, "--axis")]
    yesterday = parse_cutoff((datetime.now(UTC) - timedelta(days=1)).date().isoformat())  # a day that is over
    return *first_matrix(found, asked, yesterday, index), found.installs


def _with_ignored(text: str) -> str:
    present = {line.strip().strip("/") for line in text.splitlines()}
    missing = [f"{each}\n" for each in _IGNORED if each.strip("/") not in present]
    return text + ("\n" if missing and text and not text.endswith("\n") else "") + "".join(missing)
