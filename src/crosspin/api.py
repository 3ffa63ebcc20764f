"""crosspin from Python. Each function does what the command of its name does, and returns what `--json` prints.

`root` is the folder to work in; by default the current one. Bad input raises `BadInput`, and an outage that stops the
whole job raises `Unavailable`. Nothing is printed: `progress` is called with an `Update` as work gets done.
"""

import shlex
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from crosspin.answers.explanation import Explanation
from crosspin.answers.pasted.installed import list_installed
from crosspin.answers.pasted.text import checked_text
from crosspin.answers.suggestion import Suggestion
from crosspin.engine.invocation import SessionOptions
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput, CrosspinError, ExitStatus, Unavailable
from crosspin.probes.export.script import DEFAULT_QUANTIZER
from crosspin.results.model import CellResult, ProbeResult
from crosspin.scan import FileScan
from crosspin.scan.finding import Finding
from crosspin.utils.progress import Progress, Update, silent
from crosspin.workflows import bisect as _bisect
from crosspin.workflows import bounds as _bounds
from crosspin.workflows import check as _check
from crosspin.workflows import explain as _explain
from crosspin.workflows import fix as _fix
from crosspin.workflows import recipe as _recipe
from crosspin.workflows import run as _run
from crosspin.workflows.bisect.report import BisectReport
from crosspin.workflows.bounds.report import Bound, BoundsReport
from crosspin.workflows.check import CheckReport
from crosspin.workflows.check_model import ModelReport
from crosspin.workflows.check_model import check_model as _check_model
from crosspin.workflows.explain import ExplainReport
from crosspin.workflows.fix.report import Fix, FixReport
from crosspin.workflows.fix.request import MAX_RUNS
from crosspin.workflows.machines import Machines
from crosspin.workflows.recipe import RecipeReport
from crosspin.workflows.run import RunReport
from crosspin.workflows.scan import ScanReport, scan_each
from crosspin.workflows.trials import Command
from crosspin.workflows.try_ import TryReport, TryRequest, try_grid

__all__ = [
    "BadInput",
    "BisectReport",
    "Bound",
    "BoundsReport",
    "CellResult",
    "CheckReport",
    "CrosspinError",
    "ExitStatus",
    "ExplainReport",
    "Explanation",
    "FileScan",
    "Finding",
    "Fix",
    "FixReport",
    "ModelReport",
    "ProbeResult",
    "RecipeReport",
    "RunReport",
    "ScanReport",
    "Suggestion",
    "TryReport",
    "Unavailable",
    "Update",
    "bisect",
    "bounds",
    "check",
    "check_model",
    "explain",
    "fix",
    "recipe",
    "run",
    "scan",
    "try_",
]

StrPath = str | PathLike[str]


def run(
    cells: Sequence[str] = (),
    *,
    matrices: Sequence[str] = (),
    quick: bool = False,
    pins: Sequence[str] = (),
    probes: Sequence[str] = (),
    cutoff: str | None = None,
    force: Sequence[str] = (),
    model: str | None = None,
    strict: bool = False,
    reuse: bool = True,
    workers: int = 0,
    sandbox: str | None = None,
    allow_write: Sequence[StrPath] = (),
    root: StrPath = ".",
    progress: Progress = silent,
) -> RunReport:
    """Run the named cells, whole matrices, or one cell made of `pins`."""
    request = _run.RunRequest(
        cells=_listed(cells),
        matrices=_listed(matrices),
        quick=quick,
        pins=_listed(pins),
        probes=_listed(probes),
        cutoff=cutoff,
        force=_listed(force),
        model=model,
        strict=strict,
        session=SessionOptions(reuse=reuse, sandbox=_sandbox(sandbox, allow_write, root)),
        machines=Machines(workers=workers),
    )
    return _run.run(_folder(root), request, progress)


def fix(
    command: Sequence[str] = (),
    *,
    probes: Sequence[str] = (),
    python: StrPath | None = None,
    freeze: str | None = None,
    keep: Sequence[str] = (),
    outputs: str = "",
    url: str = "",
    write: bool = False,
    all: bool = False,
    max_runs: int = MAX_RUNS,
    timeout: float = 3600,
    sandbox: str | None = None,
    allow_write: Sequence[StrPath] = (),
    root: StrPath = ".",
    progress: Progress = silent,
) -> FixReport:
    """Find the smallest change of versions that makes `command` pass. `freeze` is the text of a `pip freeze`."""
    request = _fix.FixRequest(
        command=_words(command),
        probes=_listed(probes),
        python=_text(python),
        freeze=freeze and checked_text(freeze),
        keep=_listed(keep),
        outputs=outputs,
        url=url,
        write=write,
        wants_all=all,
        max_runs=max_runs,
        timeout=timeout,
        sandbox=_sandbox(sandbox, allow_write, root),
    )
    return _fix.fix(_folder(root), request, progress)


def try_(
    axes: Sequence[str],
    command: Sequence[str] = (),
    *,
    probes: Sequence[str] = (),
    pins: Sequence[str] = (),
    python: StrPath | None = None,
    outputs: str = "",
    sweep: bool = True,
    sandbox: str | None = None,
    allow_write: Sequence[StrPath] = (),
    root: StrPath = ".",
    progress: Progress = silent,
) -> TryReport:
    """Run `command`, or the probes, on the last patch of each minor that the `axes` allow."""
    request = TryRequest(
        axes=_listed(axes),
        command=Command(_words(command), outputs) if command or outputs else None,
        probes=_listed(probes),
        pins=_listed(pins),
        python=_text(python),
        sweep=sweep,
        sandbox=_sandbox(sandbox, allow_write, root),
    )
    return try_grid(_folder(root), request, progress)


def bounds(
    packages: Sequence[str] = (),
    command: Sequence[str] = (),
    *,
    python: StrPath | None = None,
    sandbox: str | None = None,
    allow_write: Sequence[StrPath] = (),
    root: StrPath = ".",
    progress: Progress = silent,
) -> BoundsReport:
    """Run the project's suite, or `command`, at the ends of its declared ranges."""
    request = _bounds.BoundsRequest(
        packages=_listed(packages),
        command=_words(command),
        python=_text(python),
        sandbox=_sandbox(sandbox, allow_write, root),
    )
    return _bounds.bounds(_folder(root), request, progress)


def check(
    text: str | None = None,
    *,
    python: StrPath | None = None,
    probes: Sequence[str] = (),
    keep: Sequence[str] = (),
    run: bool = False,
    root: StrPath = ".",
) -> CheckReport:
    """Judge the environment that `text` lists, as `pip freeze` does, or that of the interpreter or folder `python`."""
    return _check.check(_folder(root), _listing(text, python), probes=_listed(probes), keep=_listed(keep), run=run)


def check_model(
    model: str,
    text: str | None = None,
    *,
    python: StrPath | None = None,
    exporters: Sequence[str] = (),
    keep: Sequence[str] = (),
    run: bool = False,
    root: StrPath = ".",
) -> ModelReport:
    """Judge each exporter for the architecture of `model`, a hub name or a folder, as `check --model` does."""
    listing = _listing(text, python)
    return _check_model(_folder(root), model, listing, only=_listed(exporters), keep=_listed(keep), run=run)


def explain(text: str, *, root: StrPath = ".") -> ExplainReport:
    """Match a traceback or a log with the recorded failures."""
    return _explain.explain(_folder(root), checked_text(text))


def bisect(
    package: str,
    first: str,
    last: str,
    *,
    probes: Sequence[str] = (),
    command: Sequence[str] = (),
    python: StrPath | None = None,
    pins: Sequence[str] = (),
    cutoff: str | None = None,
    sandbox: str | None = None,
    allow_write: Sequence[StrPath] = (),
    root: StrPath = ".",
    progress: Progress = silent,
) -> BisectReport:
    """Find the release of `package`, from `first` to `last`, at which the probes or the command change outcome."""
    request = _bisect.BisectRequest(
        package=package,
        ends=(first, last),
        probes=_listed(probes),
        command=Command(_words(command)) if command else None,
        python=_text(python),
        pins=_listed(pins),
        cutoff=cutoff,
        sandbox=_sandbox(sandbox, allow_write, root),
    )
    return _bisect.bisect(_folder(root), request, progress)


def recipe(
    model: StrPath,
    to: str,
    *,
    quantize: str = DEFAULT_QUANTIZER,
    out: StrPath | None = None,
    sandbox: str | None = None,
    root: StrPath = ".",
    progress: Progress = silent,
) -> RecipeReport:
    """Write a script that converts the model, if one leaves a model that matches PyTorch."""
    request = _recipe.RecipeRequest(
        model=str(model), to=to, quantize=quantize, out=Path(out) if out else None, sandbox=_sandbox(sandbox, (), root)
    )
    return _recipe.recipe(_folder(root), request, progress)


def scan(*paths: StrPath, run: bool = False, inputs: StrPath | None = None) -> ScanReport:
    """Name the tensors that hold inf or NaN in these model files and folders. With `run`, also as they run."""
    if not paths:
        raise BadInput("give a model file or a folder")
    return ScanReport.of(scan_each(map(Path, paths), run=run, inputs=Path(inputs) if inputs else None))


def _listing(text: str | None, python: StrPath | None) -> str:
    if (text is None) == (python is None):
        raise BadInput("give either `text` or `python`")
    return list_installed(str(python)) if text is None else checked_text(text)


def _listed(values: Iterable[str]) -> list[str]:
    """A lone string is one value, not its letters."""
    return [values] if isinstance(values, str) else list(values)


def _sandbox(kind: str | None, allow_write: Sequence[StrPath], root: StrPath) -> SandboxOptions:
    paths = [allow_write] if isinstance(allow_write, str | PathLike) else allow_write
    return SandboxOptions.checked(kind, paths, _folder(root))


def _words(command: Sequence[str]) -> Sequence[str]:
    return shlex.split(command) if isinstance(command, str) else command


def _text(path: StrPath | None) -> str | None:
    return None if path is None else str(path)


def _folder(root: StrPath) -> Path:
    if not Path(root).is_dir():
        raise BadInput(f"root: there is no folder {root}")
    return Path(root).resolve()
