"""The whole output of a cell's probes that did not pass."""

from pathlib import Path

from crosspin.errors import BadInput
from crosspin.probes.ids import parse_probe_id
from crosspin.results.logs import read_logs
from crosspin.workflows.workspace import open_workspace


def cell_logs(root: Path, cell: str, probe: str | None) -> dict[str, str]:
    workspace = open_workspace(root)
    folder = workspace.project.logs
    # A cell of pins has no name that a matrix knows.
    logs = read_logs(folder, cell.strip(".")) or read_logs(folder, workspace.matrices.locate(cell)[1])
    if not logs:
        raise BadInput(f"{cell} has no log: no probe failed in its last run here, if there was one")
    if probe is None:
        return logs
    wanted = str(parse_probe_id(probe))
    if wanted not in logs:
        raise BadInput(f"{cell} has no log of {wanted}; choose from {', '.join(logs)}")
    return {wanted: logs[wanted]}
