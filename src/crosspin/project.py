"""Where a project's files are. A project is a folder with `matrix/*.toml` in it."""

from dataclasses import dataclass
from pathlib import Path

from crosspin.errors import BadInput


@dataclass(frozen=True)
class Project:
    root: Path

    @property
    def matrix_files(self) -> list[Path]:
        return sorted((self.root / "matrix").glob("*.toml"))

    @property
    def locks(self) -> Path:
        return self.root / "matrix" / "locks"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def shards(self) -> Path:
        return self.reports / "latest" / "shards"

    @property
    def logs(self) -> Path:
        return self.reports / "latest" / "logs"

    @property
    def nightly_output(self) -> Path:
        return self.reports / "latest" / "night"


def find_project(start: Path) -> Project | None:
    """The project that holds this folder."""
    start = start.resolve()
    return next((project for project in map(Project, (start, *start.parents)) if project.matrix_files), None)


def require_project(start: Path) -> Project:
    project = find_project(start)
    if project is None:
        raise BadInput("there is no matrix/*.toml here or above; use `crosspin init`, or `crosspin run --pin`")
    return project
