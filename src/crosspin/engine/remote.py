"""A Dask worker's side: receives the project's files, and keeps warm runners from one cell to the next."""

import contextlib
import io
import os
import threading
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.pool import Task, run_task_on
from crosspin.engine.runner import Runner, RunOptions, open_runner
from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.results.model import CellResult
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.specs.sources import measuring_code_hash
from crosspin.utils.cache import remove_abandoned_work, work_folder
from crosspin.utils.platforms import current_platform

MAX_PROJECT_BYTES = 200_000_000
_NOT_SENT = ("__pycache__", "node_modules", "reports", "locks", "build", "dist")


@dataclass(frozen=True)
class RunContext:
    """What all the cells of one run share."""

    id: str
    options: RunOptions
    project: bytes
    probes: str = field(default_factory=measuring_code_hash)


def pack_project(cells: Sequence[Cell]) -> bytes:
    """The files that own probes may read. Hidden ones, such as .env, stay at home."""
    roots = {cell.root for cell in cells if cell.root and any(map(_reads_project, cell.probes))}
    files = {f"root/{path.relative_to(root)}": path for root in roots for path in _project_files(root)}
    files |= {f"wheels/{cell.own_wheel.path.name}": cell.own_wheel.path for cell in cells if cell.own_wheel}
    if sum(path.stat().st_size for path in files.values()) > MAX_PROJECT_BYTES:
        raise BadInput(f"--scheduler sends the project to the workers, and it is over {MAX_PROJECT_BYTES:,} bytes")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)
    return packed.getvalue()


def _reads_project(spec: ProbeSpec) -> bool:
    return spec.is_own or Path(spec.model).is_absolute()


def _project_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name not in _NOT_SENT and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        yield from (path for name in files if name[0] != "." and (path := Path(folder, name)).is_file())


@dataclass
class _Worker:
    runner: Runner
    files: Path
    resources: contextlib.ExitStack


_idle: dict[str, list[_Worker]] = {}
_lock = threading.Lock()


def run_task(context: RunContext, task: Task) -> CellResult:
    if task.cell.request.platform != current_platform():
        raise BadInput(f"a worker is {current_platform()}, but the cells are for {task.cell.request.platform}")
    if context.probes != measuring_code_hash():
        raise BadInput("a worker's crosspin has other probes than this one; install the same version on both")
    with _lock:
        idle = _idle.setdefault(context.id, [])
        worker = idle.pop() if idle else None
    worker = worker or _start_worker(context)
    try:
        return run_task_on(worker.runner, task._replace(cell=_relocated(task.cell, worker.files)))
    finally:
        with _lock:
            if context.id in _idle:
                _idle[context.id].append(worker)
            else:
                worker.resources.close()


def finish(run_id: str) -> None:
    with _lock:
        for worker in _idle.pop(run_id, []):
            worker.resources.close()


def _start_worker(context: RunContext) -> _Worker:
    remove_abandoned_work()
    with contextlib.ExitStack() as resources:
        files = resources.enter_context(work_folder())
        with zipfile.ZipFile(io.BytesIO(context.project)) as archive:
            for member in archive.infolist():
                Path(archive.extract(member, files)).chmod(member.external_attr >> 16 & 0o777)
        return _Worker(
            resources.enter_context(open_runner(context.options, Index(Path.cwd()))), files, resources.pop_all()
        )


def _relocated(cell: Cell, files: Path) -> Cell:
    if cell.root is None:
        return cell
    old, new = str(cell.root), str(files / "root")

    def moved(text: str) -> str:
        return new + text.removeprefix(old) if text.startswith(old) else text

    probes = tuple(
        replace(
            spec,
            test=moved(spec.test),
            model=moved(spec.model),
            options=spec.options | ({"root": new} if "root" in spec.options else {}),
        )
        for spec in cell.probes
    )
    wheel = cell.own_wheel and replace(cell.own_wheel, path=files / "wheels" / cell.own_wheel.path.name)
    return replace(cell, root=Path(new), probes=probes, own_wheel=wheel)
