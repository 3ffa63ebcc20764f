"""The `overlay` sandbox: the run sees the real paths, and its writes go to a layer that is thrown away.

An unprivileged user can overlay only a folder that has no mount below it, which rules out `/`. So the run gets a new
root, in which each such folder is an overlay of its own.
"""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from crosspin.engine.environments.model import Installation, under
from crosspin.engine.sandbox.model import Run, View
from crosspin.utils.cache import cache_folder
from crosspin.utils.text import shorten

_SPECIAL = {"/proc": "proc", "/sys": "read-only", "/dev": "read-only"}  # a device can still be written to
_SHARED_MEMORY = Path("/dev/shm")
_MAX_COPIED_BYTES = 1_000_000
_REFUSAL = re.compile(
    r"Read-only file system|Invalid cross-device link|Value too large for defined data type"
    r"|Device or resource busy|readonly database"
)


class OverlaySandbox:
    def __init__(self) -> None:
        self._in_memory: dict[tuple[Path, ...], dict[str, object]] = {}

    @staticmethod
    def fault_in(root: Path) -> str:
        """Say why this folder cannot be overlaid. A user namespace knows no user and no group but one's own."""
        status = root.stat()
        is_foreign = (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())
        is_shared = is_foreign and os.geteuid() and os.access(root, os.W_OK) and not status.st_mode & stat.S_ISVTX
        return "the folder belongs to another user or group" if is_shared else ""

    def prepare(self, run: Run, layer: Path) -> View:
        """Give a run that writes little its layer in memory, as a copy of one pattern.

        Making and removing a layer's hundred folders on a disk takes longer than many probes do.
        """
        if run.installation.added or not run.writes_little:
            return self._on_disk(run, layer)
        key = (layer, *run.writable)
        if key not in self._in_memory:
            plan, pattern = self._on_disk(run, layer).plan, layer.with_name(f"pattern{len(self._in_memory)}")
            layer.rename(pattern)
            layer.mkdir()
            self._in_memory[key] = {**plan, "pattern": str(pattern)}
        return View(plan=self._in_memory[key], variables=run.variables, is_hidden=True, discarded="/")

    def _on_disk(self, run: Run, layer: Path) -> View:
        machine = _mount_points()
        plan = _Plan(layer, machine)
        plan.cover(Path("/"))
        if _SHARED_MEMORY.is_dir() and not _SHARED_MEMORY.is_symlink():
            plan.overlay(_SHARED_MEMORY)
        places = (run.variables.get(name, "") for name in ("HOME", "TMPDIR"))
        plan.open_ways([*filter(None, [run.root]), Path("/var/tmp"), *map(Path, filter(None, places))])
        plan.change(run.installation)
        plan.mounts.append(["tmpfs", str(cache_folder("runs")), ""])  # which has the other runs' writes
        plan.mounts += [["read-only", str(path), ""] for path in _sockets()]  # none can be reached through an overlay
        plan.mounts += [["writable", str(path), ""] for path in run.writable]
        return View(
            plan={"root": str(layer / "root"), "mounts": plan.mounts},
            variables=run.variables,
            written=layer / "upper",
            observer={"renames": {"mounts": list(map(str, machine))}} if run.root else {},
            is_hidden=True,
            discarded="/",
        )

    def refused(self, run: Run, output: str, denied: Sequence[str], folder: Path) -> list[str]:
        return [shorten(line.strip(), 200) for line in output.splitlines() if _REFUSAL.search(line)]

    def widen(self, refused: Sequence[str]) -> bool:
        return False


class _Plan:
    """Lays out the new root and the upper folders in `layer`, and lists the mounts that join them."""

    def __init__(self, layer: Path, mount_points: Iterable[Path]) -> None:
        self._layer = layer
        self._above_mounts = {Path("/"), *(parent for point in mount_points for parent in point.parents)}
        self._overlaid: set[Path] = set()
        self.mounts: list[list[str]] = []

    def cover(self, path: Path) -> None:
        """Give the new root this path, as an overlay, or entry by entry if it has a mount below it."""
        place, status = under(self._layer / "root", path), path.lstat()
        if stat.S_ISLNK(status.st_mode):
            place.symlink_to(path.readlink())
        elif not stat.S_ISDIR(status.st_mode):
            self._cover_file(path, place, status)
        else:
            place.mkdir()
            self._cover_folder(path)

    def _cover_file(self, path: Path, place: Path, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_COPIED_BYTES and _is_writable(path):
            shutil.copy2(path, place)
        else:
            place.touch()
            self.mounts.append(["read-only", str(path), ""])

    def _cover_folder(self, path: Path) -> None:
        is_closed = not os.access(path, os.R_OK if path in self._above_mounts else os.X_OK)
        if str(path) in _SPECIAL or is_closed:
            self.mounts.append([_SPECIAL.get(str(path), "read-only"), str(path), ""])
        elif path in self._above_mounts:
            for entry in path.iterdir():
                with contextlib.suppress(OSError):  # gone meanwhile, or a mount that does not answer
                    self.cover(entry)
            _copy_mode(path, under(self._layer / "root", path))
        elif os.statvfs(path).f_flag & os.ST_RDONLY:
            self.mounts.append(["read-only", str(path), ""])
        else:
            self.overlay(path)

    def overlay(self, path: Path, kind: str = "overlay", above: Sequence[Path] = ()) -> None:
        upper = under(self._layer / ("upper-environment" if above else "upper"), path)
        work = self._layer / "work" / str(len(self.mounts))
        for folder in (upper, work):
            folder.mkdir(parents=True)
        upper.chmod(path.stat().st_mode | stat.S_IRWXU)
        lower = ":".join(map(_escaped, (*above, path)))
        self.mounts.append([kind, str(path), f"lowerdir={lower},upperdir={_escaped(upper)},workdir={_escaped(work)}"])
        self._overlaid.add(path)

    def open_ways(self, places: Iterable[Path]) -> None:
        """Make the folders that lead to these places in advance, as the kernel cannot copy up another user's."""
        for place in (place.resolve() for place in places if place.is_dir()):
            top = next((parent for parent in place.parents if parent in self._overlaid), None)
            for folder in reversed([place, *place.parents]) if top else ():
                upper = under(self._layer / "upper", folder)
                if top in folder.parents and not upper.exists() and os.geteuid():
                    upper.mkdir()
                    upper.chmod(folder.stat().st_mode | stat.S_IRWXU)

    def change(self, installation: Installation) -> None:
        """Lay the changed packages over the environment."""
        if installation.added is None:
            return
        hidden, interpreter = self._layer / "hidden", installation.interpreter
        for path in installation.removed:
            under(hidden, path).parent.mkdir(parents=True, exist_ok=True)
            os.mknod(under(hidden, path), stat.S_IFCHR)  # a whiteout, which any user may make
        parts = {Path(path) for path in (*interpreter.sites, interpreter.purelib, interpreter.scripts)}
        for path in sorted(parts | {Path(interpreter.prefix, "share")}):
            above = [tree for tree in (under(installation.added, path), under(hidden, path)) if tree.is_dir()]
            if above and path.is_dir():
                self.overlay(path, "changed", above)
            elif above:  # such as `share`, which the environment has not had yet
                self.open_ways([path.parent])
                shutil.copytree(above[0], under(self._layer / "upper", path))


def _mount_points() -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    escaped = {line.split()[4] for line in lines}
    names = (re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), name) for name in escaped)
    return sorted({Path("/"), *(Path(os.fsdecode(name)) for name in names)})


def _sockets() -> set[Path]:
    rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    return {Path(os.path.realpath(os.fsdecode(row[7]))) for row in rows if row[7:] and row[7].startswith(b"/")}


def _is_writable(path: Path) -> bool:
    return os.access(path, os.R_OK | os.W_OK)


def _copy_mode(path: Path, place: Path) -> None:
    place.chmod(0o755 if _is_writable(path) else 0o555)


def _escaped(path: Path) -> str:
    return re.sub(r"[\\,:]", r"\\\g<0>", str(path))
