"""Says which exporters work for a model's architecture on the user's versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.answers.pasted.environment import read_environment
from crosspin.engine.model_architecture import architecture_of
from crosspin.errors import BadInput, ExitStatus
from crosspin.probes.export import exporter_of, exporters
from crosspin.probes.ids import Export, normalize_name
from crosspin.workflows.check import CheckReport, check

_BEST_FIRST = (ExitStatus.OK, ExitStatus.UNKNOWN, ExitStatus.FAILED)


@dataclass(frozen=True)
class ModelReport:
    model: str
    architecture: str
    exporters: dict[str, CheckReport]

    @property
    def best(self) -> CheckReport:
        return min(
            self.exporters.values(), key=lambda each: (_BEST_FIRST.index(each.exit_status), each.status != "pass")
        )


def check_model(
    root: Path, model: str, text: str, *, only: Sequence[str], keep: Sequence[str], run: bool
) -> ModelReport:
    """`run` measures the exporters in `only`, or else those that the environment has."""
    names = list(dict.fromkeys(map(normalize_name, only)))
    converters = [name for name, exporter in exporters().items() if exporter.converts]
    for name in (name for name in names if name not in converters):
        raise BadInput(f"with --model, --probe names an exporter, and {name!r} is none of {', '.join(converters)}")
    architecture = architecture_of(model, root)
    reports = {}
    for export in (Export(name, architecture) for name in names or converters):
        package = exporter_of(export).needs[0]
        is_wanted = bool(names) or read_environment(text, {package}).names(package)
        reports[export.exporter] = check(root, text, probes=[str(export)], keep=keep, run=run and is_wanted)
    return ModelReport(model, architecture, reports)
