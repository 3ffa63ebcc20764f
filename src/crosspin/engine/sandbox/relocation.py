"""Makes an environment work from its place in a mirror."""

import os
import re
from pathlib import Path

from crosspin.engine.environments.model import Interpreter, under

_MAX_SCRIPT_BYTES = 1_000_000
_SHEBANG = re.compile(rb"#!(?:/bin/sh\n'''exec' ['\"]?)?([^\n'\"]*/python[\d.]*t?)['\"]?(?: \"\$0\".*\n' ''')?\n")


class Relocation:
    def __init__(self, interpreter: Interpreter, top: Path, project: Path | None) -> None:
        self._interpreter, self._top, self._project = interpreter, top, project
        self._prefix, self._scripts = Path(interpreter.prefix), Path(interpreter.scripts)
        self._site = self._prefix / interpreter.site_in_venv
        self._sites = [Path(site) for site in dict.fromkeys([*interpreter.sites, interpreter.purelib])]
        self.folders = [self._scripts, self._prefix / "bin", self._site, *self._sites]  # which must be real there

    def content_of(self, path: Path, source: Path) -> bytes | None:
        """Rewrite a file that would lead out of the mirror: a script, an editable install, or a worktree's `.git`."""
        if path.parent == self._scripts and source.stat().st_size < _MAX_SCRIPT_BYTES:
            return self._script(source.read_bytes(), is_activation=path.name.lower().startswith("activate"))
        if path.name == ".git" and source.stat().st_size < _MAX_SCRIPT_BYTES:
            return source.read_bytes().replace(b"gitdir: /", b"gitdir: " + os.fsencode(self._top) + b"/")
        is_editable = path.suffix in (".pth", ".egg-link") or path.name.startswith("__editable__")
        if self._project and is_editable and path.parent in self._sites and "crosspin" not in path.name:
            return self._lead_in(source.read_bytes(), self._project)
        return None

    def make_virtual_environment(self) -> None:
        """Make Python take the mirror's folder for its prefix, and use the mirror's copy of each site."""
        settings, site = under(self._top, self._prefix / "pyvenv.cfg"), under(self._top, self._site)
        home = Path(self._interpreter.executable).resolve().parent
        lines = settings.read_bytes().splitlines() if settings.exists() else [b"home = " + os.fsencode(home)]
        kept = [line for line in lines if not line.startswith(b"include-system-site-packages")]
        site.mkdir(parents=True, exist_ok=True)
        settings.unlink(missing_ok=True)
        settings.write_bytes(b"\n".join([*kept, b"include-system-site-packages = false\n"]))
        others = [str(under(self._top, other)) for other in self._sites if other != self._site]
        additions = "".join(f"import site; site.addsitedir({other!a})\n" for other in others)
        (site / "00-crosspin-sites.pth").write_text(additions, encoding="ascii")

    def _script(self, content: bytes, *, is_activation: bool) -> bytes | None:
        if is_activation:
            return self._lead_in(content, self._prefix)
        shebang = _SHEBANG.match(content)
        if shebang and Path(os.fsdecode(shebang[1])).parent.resolve() == Path(self._interpreter.executable).parent:
            name = os.fsencode(Path(self._interpreter.executable).name)
            return b"#!/usr/bin/env " + name + b"\n" + content[shebang.end() :]
        return None

    def _lead_in(self, content: bytes, folder: Path) -> bytes:
        pattern = rb"(?<![\w./-])" + re.escape(os.fsencode(folder)) + rb"(?![\w.-])"
        return re.sub(pattern, lambda found: os.fsencode(self._top) + found[0], content)
