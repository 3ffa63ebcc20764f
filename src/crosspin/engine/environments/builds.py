"""Builds source releases. That runs their code, so it happens in a sandbox, and without the user's variables."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from crosspin.engine.environments.model import Interpreter
from crosspin.engine.sandbox import SandboxOptions, choose_kind, plan_for_a_tool
from crosspin.locking.installer_uv import InstallerUv
from crosspin.locking.pages import Upload
from crosspin.locking.popular import popular
from crosspin.locking.remote_files import download
from crosspin.locking.uv import BuildFailed, Uv
from crosspin.probes.literals import CELL_SIDE
from crosspin.utils.cache import work_folder
from crosspin.utils.progress import Progress, Update

_START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from crosspin.cell.sandbox.execute import main; main()"
_BUILD_SECONDS = 1200


class Builds:
    def __init__(self, uv: Uv, work: Path, sandbox: SandboxOptions, progress: Progress) -> None:
        self._uv, self._wheels, self._sandbox, self._progress = uv, work / "wheels", sandbox, progress
        self._built: dict[tuple[str, str], BuildFailed | None] = {}

    def build(self, package: str, source: Upload, interpreter: Interpreter) -> None:
        """Make a wheel that later calls of uv find, or raise BuildFailed."""
        key = source.filename, interpreter.version
        if key not in self._built:
            self._progress(Update(f"Building {package} {source.version}, which has no wheel."))
            with work_folder() as work:
                archive = work / Path(source.filename).name
                archive.write_bytes(download(source))
                try:
                    options = ["--wheel", "--no-sources", f"--out-dir={self._wheels}"]
                    self.uv("build", *options, f"--python={interpreter.executable}", str(archive), writable=[work])
                    self._built[key] = None
                except BuildFailed as error:
                    self._built[key] = BuildFailed(
                        f"Failed to build `{package}=={source.version}`\n{error.output[-600:]}"
                    )
            assert isinstance(self._uv, InstallerUv)
            self._uv.links.add(str(self._wheels))
        if failed := self._built[key]:
            raise failed

    def uv(self, *arguments: str, stdin: str = "", writable: Iterable[Path] = ()) -> str:
        """Call uv so that it may build. Beside `writable`, it can write only to its cache and to the built wheels."""
        real = [Path(self._uv("cache", "dir").strip()).absolute(), self._wheels, *writable]
        for folder in real:
            folder.mkdir(parents=True, exist_ok=True)
        with work_folder("runs") as own:
            plan = plan_for_a_tool(choose_kind(self._sandbox.kind, self._uv.folder), own, real)
            (own / "plan.json").write_text(json.dumps(plan), encoding="ascii")
            start = [sys.executable, "-I", "-S", "-B", "-c", _START, str(CELL_SIDE.parents[1]), str(own / "plan.json")]
            variables = {"TMPDIR": str(own / "run")}
            return self._uv(*arguments, stdin=stdin, variables=variables, sandbox=start, seconds=_BUILD_SECONDS)


def never_built(compiled: Iterable[str]) -> str:
    """Give uv's option that keeps it from building these, and all popular packages that take a compiler."""
    known = (name for name, package in popular().items() if package.is_compiled)
    return f"--only-binary={','.join(sorted({*known, *compiled}))}"
