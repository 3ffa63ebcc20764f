"""Runs a notebook's cells in order, in IPython, and ends with the exception of the first that fails.

Its arguments are the notebook, and a folder with IPython for an environment that has none.
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

_INSTALLS = re.compile(r"\b(pip3?|conda|mamba|apt|apt-get)\b.*\b(un)?install\b")


def _make_shell(names: list[str]) -> Any:
    """The last of `names` is the file name of the cell that is running."""
    from IPython.core.compilerop import CachingCompiler
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    compiler = type("Compiler", (CachingCompiler,), {"get_code_name": lambda *_: names[-1]})
    shell: Any = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}), compiler_class=compiler)
    system = shell.system
    # A cell that installs packages would replace the versions under test.
    shell.system = lambda line: print(f"Not run: {line}") if _INSTALLS.search(line) else system(line)
    for magic in ("pip", "uv", "conda", "mamba", "matplotlib"):
        shell.register_magic_function(lambda line: None, "line", magic)
    shell.enable_gui = shell.showtraceback = shell.showsyntaxerror = lambda *_, **__: None
    return shell


def main(notebook: Path, spare: str) -> None:
    cells = json.loads(notebook.read_bytes())["cells"]
    os.chdir(notebook.parent)
    os.environ["MPLBACKEND"] = "Agg"
    sys.path[:] = [str(Path.cwd()), *sys.path[1:], spare]
    sys.argv, names = [""], [""]
    shell = _make_shell(names)
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] != "code":
            continue
        names.append(f"{notebook.name}, cell {number}")
        ran = shell.run_cell("".join(cell["source"]), store_history=True)
        error = ran.error_before_exec or ran.error_in_exec
        if isinstance(error, SystemExit):
            sys.exit(f"{names[-1]} stopped the notebook: {error!r}")
        if error and "raises-exception" not in cell.get("metadata", {}).get("tags", ()):
            trace = error.__traceback__
            while trace and trace.tb_frame.f_code.co_filename not in names:
                trace = trace.tb_next
            raise error.with_traceback(trace)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
