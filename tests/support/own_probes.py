"""A project with one axis, `lib` 1.0 and 1.1, and probes that a test writes."""

from __future__ import annotations

import sysconfig
import textwrap

from support.sample import CONVERTER

MATRIX = "matrix/main.toml"


class OwnProbes:
    def __init__(self, folder, index, crosspin):
        self.folder, self.crosspin = folder, crosspin
        for version in ("1.0.0", "1.1.0"):
            index.add("lib", version, source=CONVERTER)
        index.add("tool", "1.0.0")
        self.matrix('[[probes]]\nid = "a"\ntest = "test_a.py"')

    def matrix(self, probes: str, top: str = "") -> None:
        head = f'format = 1\ncutoff = 2025-01-01\npython = "{sysconfig.get_python_version()}"\n{top}\n'
        self.folder.write(MATRIX, f'{head}[[axes]]\npackage = "lib"\nrange = ">=1"\n\n{textwrap.dedent(probes)}\n')

    def run(self, *options: str, cell: str = "lib10", status: int | None = None):
        """The results of one cell, by probe."""
        found = self.crosspin("run", cell, "--json", *options, status=status).cells[cell]
        return {result["probe"]: result for result in found["results"]}

    def result(self, test: str, conftest: str = ""):
        """Of the probe `a`, made of this file."""
        self.folder.write("test_a.py", test)
        if conftest:
            self.folder.write("conftest.py", conftest)
        return self.run()["a"]

    def both_cells(self, *options: str) -> list[str]:
        """The statuses of the two cells, run one after the other in one environment."""
        return list(self.crosspin("run", "-j1", "--json", *options).statuses.values())
