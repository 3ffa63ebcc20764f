"""A copy of a user's environment, file by file, in which some packages can be given other versions.

Copying files, and not installing again, keeps what no index has: editable installs, `+cpu` builds and local patches.
"""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from crosspin.locking.uv import Uv
from crosspin.probes.literals import CELL_SIDE
from crosspin.running.command.environment import UserEnvironment
from crosspin.running.installed_files import changed_since, file_system_time, is_large_library, make_packages_private

PYTHONS_LOG = "pythons"  # beside the copy; each Python that a command starts adds its prefix
_MAX_SCRIPT_BYTES = 1_000_000


class EnvironmentCopy:
    def __init__(self, original: UserEnvironment, folder: Path, uv: Uv, moved: Mapping[str, str]) -> None:
        """`moved` maps the user's folder to its copy, so that an editable install of it follows."""
        self._original, self._uv, self._moved = original, uv, moved
        self.folder, self.python = folder, folder / "bin" / "python"
        self.site = folder / "lib" / f"python{original.interpreter.minor}" / "site-packages"
        self._changes: Mapping[str, str] | None = None  # None while its state is not known
        self._ready_at = 0

    def prepare(self, changes: Mapping[str, str], *, fresh: bool) -> None:
        """Make it the user's environment with these changes, whatever the last command did to it."""
        had, self._changes = self._changes, None
        if fresh or had is None or changed_since(self.folder, self._ready_at):
            self._create()
            had = {}
        if outdated := [name for name, version in had.items() if changes.get(name) != version]:
            self._uv("pip", "uninstall", f"--python={self.python}", *outdated)
        for name in (each for each in outdated if each not in changes and each in self._original.packages):
            self._restore(name)
        if wanted := [name for name, version in changes.items() if had.get(name) != version]:
            pins = [f"{name}=={changes[name]}" for name in wanted]
            self._uv("pip", "install", "--no-deps", "--only-binary=:all:", f"--python={self.python}", *pins)
            make_packages_private(self.site, wanted)
        self._changes, self._ready_at = dict(changes), file_system_time(self.folder)

    def _create(self) -> None:
        interpreter = self._original.interpreter
        shutil.rmtree(self.folder, ignore_errors=True)
        self._uv("venv", "--no-project", f"--python={interpreter.executable}", str(self.folder))
        visible = {package.metadata for package in self._original.packages.values()}
        for entry in (entry for site in map(Path, interpreter.sites) if site.is_dir() for entry in site.iterdir()):
            is_shadowed = entry.suffix in (".dist-info", ".egg-info") and entry not in visible
            if not is_shadowed and entry.name != "__pycache__" and not os.path.lexists(self.site / entry.name):
                self._copy(entry, self.site / entry.name)
        self._copy_scripts()
        self._copy_data()
        shutil.copyfile(CELL_SIDE / "bytecode.py", self.site / "_crosspin_bytecode.py")
        (self.site / "_crosspin_bytecode.pth").write_text("import _crosspin_bytecode as b; b.share()\n")
        # Unlike the hook on PYTHONPATH, this one survives a command that sets its own variables.
        log, line = str(self.folder.parent / PYTHONS_LOG), json.dumps(str(self.folder.resolve()))
        hook = f"import io; log = io.open({log!a}, 'a'); print({line!a}, file=log); log.close()\n"
        (self.site / "_crosspin_started.pth").write_text(hook)

    def _copy_data(self) -> None:
        prefix = Path(self._original.interpreter.prefix)
        if (prefix / "conda-meta").is_dir():  # its extension modules find their libraries by a relative path
            for library in prefix.glob("lib/*.*"):
                if library.is_file():
                    (self.folder / "lib" / library.name).symlink_to(library)
        elif (prefix / "pyvenv.cfg").exists():
            for name in ("share", "etc"):
                self._copy(prefix / name, self.folder / name)

    def _restore(self, name: str) -> None:
        package = self._original.packages[name]
        for file in (each for each in package.files if not each.startswith("..")):
            if (package.metadata.parent / file).exists():
                (self.site / file).parent.mkdir(parents=True, exist_ok=True)
                (self.site / file).unlink(missing_ok=True)
                self._copy(package.metadata.parent / file, self.site / file)
        self._copy_scripts()

    def _copy(self, source: Path, target: Path) -> None:
        if source.is_dir():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, target, ignore=ignore, copy_function=_copy_file, ignore_dangling_symlinks=True)
        elif source.suffix in (".pth", ".egg-link") or source.name.startswith("__editable__"):
            content = source.read_bytes()
            for old, new in self._moved.items():
                content = content.replace(os.fsencode(old), os.fsencode(new))
            target.write_bytes(content)
        elif source.is_file():
            _copy_file(str(source), str(target))

    def _copy_scripts(self) -> None:
        """The programs that packages brought. A Python script is pointed at this copy's interpreter."""
        scripts = Path(self._original.interpreter.scripts)
        listed = (file for package in self._original.packages.values() for file in package.files)
        for name in {Path(file).name for file in listed if file.startswith("..") and "/bin/" in file}:
            source, target = scripts / name, self.folder / "bin" / name
            if os.path.lexists(target) or not source.is_file():
                continue
            content = source.read_bytes() if source.stat().st_size < _MAX_SCRIPT_BYTES else b""
            if content.startswith(b"#!") and b"python" in content[:1000]:
                body = content.partition(b"' '''\n" if b"'''exec'" in content[:20] else b"\n")[2]
                target.write_bytes(b"#!/usr/bin/env python\n" + body)
                target.chmod(0o755)
            else:
                target.symlink_to(source)


def _copy_file(source: str, target: str) -> None:
    if is_large_library(source):
        Path(target).symlink_to(source)
    else:
        shutil.copy(source, target)
