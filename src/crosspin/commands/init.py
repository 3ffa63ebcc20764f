import argparse
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crosspin.commands import options
from crosspin.cutoffs import parse_cutoff
from crosspin.errors import BadInput
from crosspin.files import write_atomically
from crosspin.locking.index import Index
from crosspin.matrix.pinned import checked_requirements
from crosspin.project import Project
from crosspin.requirements import package_of
from crosspin.scaffold.discovery import with_explicit_packages
from crosspin.scaffold.first_matrix import first_matrix
from crosspin.scaffold.source import crosspin_requirement
from crosspin.scaffold.survey import survey
from crosspin.scaffold.templating import workflows
from crosspin.scaffold.tox_config import read_config, with_crosspin
from crosspin.terminal import print_json, say, tell

_IGNORED = (".tox/", "reports/latest/")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--axis", action="append", default=[], metavar="PACKAGE", help="a dependency to vary (repeatable)")
    add("--from", dest="source", metavar="SOURCE", help="the wheel, folder or git+ URL that tox takes crosspin from")
    add("--github", action="store_true", help="also write the GitHub Actions workflows")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    root, requirement = Path.cwd(), crosspin_requirement(args.source)
    files, cells, installs = _matrix(root, args)
    if args.github:
        files |= workflows(requirement, 'python -m pip install tox tox-uv "$CROSSPIN" && tox -m quick')
    files = {name: text for name, text in files.items() if not (root / name).exists()}
    # Nothing is written until all of it has been worked out.
    files |= dict([with_crosspin(root, requirement, cells)])
    if pyproject := files.get("pyproject.toml") or read_config(root / "pyproject.toml"):
        files["pyproject.toml"] = with_explicit_packages(root, pyproject, installs)
    files[".gitignore"] = _with_ignored(read_config(root / ".gitignore"))
    changed = [name for name, text in files.items() if text != read_config(root / name)]
    for name in changed:
        write_atomically((root / name).resolve(), files[name].encode())

    if args.github and "file:" in requirement:
        tell("The workflows install crosspin from this machine's disk; use --from with a git+ URL for GitHub.")
    if args.json:
        print_json(written=changed, cells=cells)
    elif changed:
        say(
            f"Wrote {', '.join(changed)}.\nNext: `crosspin lock`, `tox -m quick`, `crosspin accept`, `crosspin report`."
        )
    else:
        say("Nothing to change.")
    return 0


def _matrix(root: Path, args: argparse.Namespace) -> tuple[dict[str, str], list[str], tuple[str, ...]]:
    """The new files, a few cells, and what the project installs."""
    if any((root / "matrix").glob("*.toml")):
        if args.axis:
            raise BadInput("there is a matrix already; add the axis to its file")
        project = Project(root)
        matrix = next(iter(project.matrices.values()))
        return {}, list(matrix.file.quick) or project.expansion(matrix).names()[-1:], ()
    found = survey(root)
    asked = [package_of(each) for each in checked_requirements(args.axis, "--axis")]
    yesterday = parse_cutoff((datetime.now(UTC) - timedelta(days=1)).date().isoformat())  # a day that is over
    return *first_matrix(found, asked, yesterday, Index()), found.installs


def _with_ignored(text: str) -> str:
    present = {line.strip().strip("/") for line in text.splitlines()}
    missing = [f"{each}\n" for each in _IGNORED if each.strip("/") not in present]
    return text + ("\n" if missing and text and not text.endswith("\n") else "") + "".join(missing)
