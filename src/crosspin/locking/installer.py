"""The tool that filled a user's environment."""

import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from packaging.markers import Marker

from crosspin.errors import BadInput, Unavailable


@dataclass(frozen=True)
class Installer:
    name: str  # "pip", "uv" or "poetry", as in the packages' INSTALLER files
    python: str  # the environment's interpreter
    prefix: Path

    def meets(self, marker: str) -> bool:
        """Whether an environment marker holds in the environment. An empty one does."""
        try:
            return not marker or Marker(marker).evaluate(self._python_markers if "python" in marker else {})
        except (ValueError, LookupError):
            raise BadInput(f"pyproject.toml: {marker!r} is no valid marker") from None

    @functools.cached_property
    def _python_markers(self) -> dict[str, str]:
        command = [self.python, "-I", "-S", "-c", "import platform; print(platform.python_version())"]
        try:
            version = subprocess.check_output(command, text=True, timeout=60).strip()
        except (OSError, subprocess.SubprocessError):
            raise Unavailable(f"{self.python} did not give its version") from None
        return {"python_full_version": version, "python_version": version.rpartition(".")[0]}
