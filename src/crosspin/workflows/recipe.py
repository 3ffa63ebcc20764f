"""Writes a script that converts a real model, once a run of that script has left a model that matches PyTorch."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import psutil
from packaging.version import Version

from crosspin.answers.pins import needs, pins_of
from crosspin.answers.result_sets import result_sets
from crosspin.engine.invocation import SessionOptions
from crosspin.engine.model_architecture import architecture_of
from crosspin.engine.pool import LocalPool, Task
from crosspin.engine.real_models import model_folder
from crosspin.engine.runner import RunOptions
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput, ExitStatus, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Resolution
from crosspin.locking.resolver import resolve
from crosspin.matrix.model import ProbeEntry
from crosspin.probes.export import exporter_of, exporters, library_of, quantizer_of
from crosspin.probes.export.script import DEFAULT_QUANTIZER, Script, scripted_exporters
from crosspin.probes.export.workarounds import combined, worth_trying
from crosspin.probes.ids import Export, normalize_name, split_workarounds
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import describe, passing_workarounds
from crosspin.search.driver import Driver
from crosspin.specs import probes
from crosspin.specs.build import CellSettings
from crosspin.specs.model import Cell
from crosspin.specs.pinned import pinned_cell
from crosspin.utils.platforms import current_platform, require_cell_platform
from crosspin.utils.progress import Progress, Update, silent
from crosspin.utils.text import listing

MAX_ADJUSTMENTS = 3  # of one start
_KEEP = "keep-fp32 "  # as the probe names these facts
_RELEASES = 2  # of transformers: the newest that works, and the newest of an earlier major release


@dataclass(frozen=True, kw_only=True)
class RecipeRequest:
    """The options of `crosspin recipe`."""

    model: str
    to: str
    quantize: str = DEFAULT_QUANTIZER
    out: Path | None = None
    timeout: float = 3600
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


@dataclass(frozen=True)
class Attempt:
    probe: str
    transformers: str
    is_dynamic: bool
    status: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class RecipeReport:
    model: str
    architecture: str
    attempts: list[Attempt]
    path: str | None = None  # None if no attempt passed
    pins: dict[str, str] = field(default_factory=dict)
    workarounds: Sequence[str] = ()
    keep_fp32: Sequence[str] = ()
    result: ProbeResult | None = None

    @property
    def exit_status(self) -> ExitStatus:
        if self.path:
            return ExitStatus.OK
        return ExitStatus.UNKNOWN if all(run.status == "untestable" for run in self.attempts) else ExitStatus.FAILED


def recipe(root: Path, request: RecipeRequest, progress: Progress) -> RecipeReport:
    require_cell_platform()
    names, quantizer = _exporters_named(request.to), normalize_name(request.quantize)
    quantizer_of(Export(names[0], "any", quantizer))
    architecture = architecture_of(request.model, root)
    if library_of(architecture) != "transformers":
        raise BadInput(f"{request.model} is a diffusers model, and recipes are written only for transformers' models")
    model = str((root / request.model).resolve()) if (root / request.model).exists() else request.model
    first = Script(Export(names[0], architecture, quantizer), model=model)
    path = root / (request.out or f"convert-{first.stem}-{exporter_of(first.export).format}.py")
    if path.exists() or path.is_symlink() or not path.parent.is_dir():
        problem = "exists already" if path.parent.is_dir() else "is in no folder that exists"
        raise BadInput(f"{path.name} {problem}; name another file with --out")
    first = replace(first, is_embedder=(model_folder(model) / "modules.json").exists())

    index, options = Index(root), RunOptions(SessionOptions(sandbox=request.sandbox))
    with Driver(pool=LocalPool(options, index, 1), progress=silent) as driver:
        trials = _Trials(root, request, index, driver, progress)
        report = RecipeReport(model=model, architecture=architecture, attempts=trials.attempts)
        for pins, start in _starts(first, names):
            if start.is_dynamic or trials.has_lengths:
                script, result = trials.adjust(pins, start)
                if result.status == "pass":
                    return _write(path, script, result, report)
    return report


def _exporters_named(text: str) -> list[str]:
    """A format stands for its exporters. Those that trace come first, as they are the faster."""
    name, scripted = normalize_name(text), scripted_exporters()
    if found := [other for other in reversed(scripted) if name in (other, exporters()[other].format)]:
        return found
    choices = dict.fromkeys([*(exporters()[other].format for other in scripted), *scripted])
    raise BadInput(f"--to {text}: there are recipes for {', '.join(choices)}")


def _starts(first: Script, names: Sequence[str]) -> Iterator[tuple[tuple[str, ...], Script]]:
    """Yield the pins and scripts to start from, the best first. A fixed length is the last resort."""
    ways = [(name, _table_ways(Export(name, first.export.architecture))) for name in names]
    for is_dynamic in (True, False):
        for rank in range(_RELEASES):
            for name, (pins, workarounds) in ((name, found[rank]) for name, found in ways if rank < len(found)):
                export = first.export._replace(exporter=name)
                yield pins, replace(first, export=export, workarounds=workarounds, is_dynamic=is_dynamic)


def _table_ways(export: Export) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """List the pins and workarounds with which a tiny model passes. With none, try the newest that was run."""
    shipped = next(result_sets(None, current_platform())).with_exports
    cells = [
        cell
        for results in shipped.matrices.values()
        for cell in results
        if "transformers" in cell.axes and any(run.probe.startswith(f"{export.exporter}:") for run in cell.results)
    ]
    cells.sort(key=lambda cell: Version(cell.axes["transformers"]), reverse=True)
    ways: dict[int, tuple[CellResult, str]] = {}
    for cell in cells:
        passes = any(run.probe == str(export) and run.status == "pass" for run in cell.results)
        for workaround in [""] if passes else passing_workarounds(str(export), cell.results):
            ways.setdefault(Version(cell.axes["transformers"]).major, (cell, workaround))
    found = list(ways.values()) or [(cell, "") for cell in cells[:1]]
    return [(_exact(pins_of(cell, needs(str(export)))), tuple(split_workarounds(joined))) for cell, joined in found]


class _Trials:
    def __init__(self, root: Path, request: RecipeRequest, index: Index, driver: Driver, progress: Progress) -> None:
        self._root, self._request, self._index, self._driver, self._progress = root, request, index, driver, progress
        self._locked = functools.cache(self._lock)
        self.attempts: list[Attempt] = []
        self.has_lengths = True  # until a run shows that the model takes no tokens

    def adjust(self, pins: tuple[str, ...], script: Script) -> tuple[Script, CellResult]:
        """Run a script, and again for as long as its failure calls for a workaround or for ops in float32."""
        result = self._run(pins, script)
        for _ in range(MAX_ADJUSTMENTS):
            adjusted = _adjusted(script, result.results[0]) if result.results else script
            if result.status == "pass" or adjusted == script:
                break
            script, result = adjusted, self._run(pins, adjusted)
        return script, result

    def _run(self, pins: tuple[str, ...], script: Script) -> CellResult:
        cell, resolution = self._locked(pins, script.export, script.model, script.is_embedder)
        name, version = "+".join([str(script.export), *script.workarounds]), cell.axes["transformers"]
        remarks = ["some ops in float32"] if script.keep_fp32 else []
        remarks += [] if script.is_dynamic else ["a fixed length"]
        self._progress(Update(f"Running {name} with {listing([f'transformers {version}', *remarks])}."))
        spec = cell.probes[0]
        spec = msgspec.structs.replace(
            spec, test="recipe.py::test_recipe", options=spec.options | {"script": script.code}
        )
        cell = msgspec.structs.replace(
            cell, name=f"recipe {len(self.attempts)}", probes=(spec.depending_on(script.code),)
        )
        (result,) = self._driver.run([Task(cell, resolution)])
        reason = describe(result.results[0]) if result.results else result.reason
        if result.status == "unknown":
            raise Unavailable(f"The script could not be tried: {reason}")
        if script.is_dynamic and any(run.facts.get("is_dynamic") is False for run in result.results):
            self.has_lengths = False
        self.attempts.append(Attempt(name, version, script.is_dynamic, result.status, reason))
        return result

    def _lock(self, pins: tuple[str, ...], export: Export, model: str, is_embedder: bool) -> tuple[Cell, Resolution]:
        entry = ProbeEntry(str(export), model=model, timeout=self._request.timeout, needs=_extras(model, is_embedder))
        settings = CellSettings(memory_gb=psutil.virtual_memory().total / 1e9)
        cell = pinned_cell(pins, probes.with_workarounds(entry, self._root)[:1], settings, self._index)
        return cell, resolve(cell.request, self._index)


def _extras(model: str, is_embedder: bool) -> tuple[str, ...]:
    """Name the packages that the model's own files call for."""
    folder = model_folder(model)
    needs_spm = any(folder.glob("*.model")) and not (folder / "tokenizer.json").exists()
    wanted = {"sentence-transformers": is_embedder, "pillow": any(folder.glob("*processor_config.json"))}
    wanted |= {"sentencepiece": needs_spm, "protobuf": needs_spm}
    return tuple(package for package, is_wanted in wanted.items() if is_wanted)


def _adjusted(script: Script, result: ProbeResult) -> Script:
    keep = {name.removeprefix(_KEEP) for name in result.facts if name.startswith(_KEEP)}.union(script.keep_fp32)
    # A clip with one bound gets float32's largest number as the other, and that is infinite in fp16.
    bounds = [finding for finding in result.findings if finding.kind == "bound"]
    keep |= {consumer.partition(" ")[0] for finding in bounds for consumer in finding.consumers}
    is_stored = any(finding.kind not in ("activation", "bound") for finding in result.findings)
    more = worth_trying(result.error or "", non_finite=is_stored or (result.status == "non-finite" and not keep))
    if more and more not in script.workarounds:  # it changes the ops, and so their names
        return replace(script, workarounds=tuple(split_workarounds(combined(*script.workarounds, more))))
    return replace(script, keep_fp32=tuple(sorted(keep)))


def _write(path: Path, script: Script, result: CellResult, report: RecipeReport) -> RecipeReport:
    pins = pins_of(result, [*needs(str(script.export)), *_extras(script.model, script.is_embedder)])
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(script.text(_exact(pins), result.python, result.cutoff))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    report = replace(report, workarounds=script.workarounds, keep_fp32=script.keep_fp32)
    return replace(report, path=str(path), pins=pins, result=result.results[0])


def _exact(pins: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"{package}=={version}" for package, version in pins.items())
