"""Resolves one request with uv."""

import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request, Resolution, Unresolved
from crosspin.locking.proof import explain
from crosspin.locking.uv import NoSolution, target_options
from crosspin.utils.requirements import package_of

HARNESS = ("pytest>=7", "pytest-xdist")
# Probes that search need hypothesis. Like the harness it is crosspin's own need, not the cell's.
OWN_PACKAGES = {*map(package_of, HARNESS), "hypothesis"}
OWN_DEPENDENCIES = {"execnet", "iniconfig", "pluggy"}  # what only those bring in
# What uv's `--torch-backend` takes from PyTorch's own index, which may lack upload dates.
TORCH_PACKAGES = (
    *("fbgemm-gpu", "fbgemm-gpu-genai", "pytorch-triton", "torch", "torch-tensorrt", "torchao", "torcharrow"),
    *("torchaudio", "torchcodec", "torchcsprng", "torchdistx", "torchrec", "torchserve", "torchtext", "torchtune"),
    *("torchvision", "triton", "xformers"),
)


def resolve(request: Request, index: Index) -> Resolution:
    wanted = [*request.pins, *request.declared, *request.toolchain]
    resolution = compile_requirements(request, [*wanted, *HARNESS], index)
    own = OWN_PACKAGES - {package_of(each) for each in (*request.pins, *request.declared)}
    if isinstance(resolution, Lock) or not own.intersection(resolution.packages):
        return resolution
    # What crosspin adds must never cause a conflict, so its bounds give way to the cell's own solution.
    bare = compile_requirements(request, [each for each in wanted if package_of(each) not in own], index)
    if isinstance(bare, Unresolved):
        return bare
    overrides = tuple(f"{package}=={version}" for package, version in bare.versions.items())
    resolution = compile_requirements(replace(request, overrides=overrides), [*overrides, *wanted, *HARNESS], index)
    if isinstance(resolution, Unresolved) and resolution.status == "conflict":
        return Unresolved(status="untestable", reason=f"pytest cannot be installed here: {resolution.reason}")
    return resolution


def compile_requirements(request: Request, requirements: Sequence[str], index: Index, *options: str) -> Resolution:
    """Resolve `requirements` for the request's Python, platform and cutoff."""
    resolution = _compile(request, requirements, index, options)
    if isinstance(resolution, Lock) or resolution.status == "unknown":
        return resolution
    try:
        if not index.has_several:
            return resolution
        index.refuse_outage(resolution.packages, [package_of(each) for each in requirements])
    except Unavailable as error:
        return Unresolved(status="unknown", reason=f"The indexes gave no usable answer: {error}.")
    again = _compile(request, requirements, index, options)  # an outage may have ended just before that check
    if isinstance(again, Unresolved) and again.status != resolution.status:
        return Unresolved(status="unknown", reason="The indexes gave two different answers in a row.")
    return again


def _compile(request: Request, requirements: Sequence[str], index: Index, options: Sequence[str]) -> Resolution:
    cutoffs = dict.fromkeys(request.later_packages, request.toolchain_cutoff)
    if request.torch_backend:
        cutoffs |= dict.fromkeys(TORCH_PACKAGES, "false")
    arguments = [
        *("pip", "compile", "-", "--format=pylock.toml", "--no-header", "--no-sources", "--resolution=highest"),
        f"--python={sys.executable}",
        f"--python-version={request.python}",
        f"--exclude-newer={request.cutoff}",
        *(f"--exclude-newer-package={package}={cutoff}" for package, cutoff in cutoffs.items()),
        *target_options(request),
        *options,
    ]
    try:
        with tempfile.TemporaryDirectory() as folder:
            for option, lines in (("constraints", request.constraints), ("overrides", request.overrides)):
                if lines:
                    Path(folder, option).write_text("\n".join(lines), encoding="utf-8")
                    arguments.append(f"--{option}={Path(folder, option)}")
            return _read_pylock(index.uv(*arguments, stdin="\n".join(requirements)))
    except NoSolution as error:
        return explain(error.output, request)
    except (OSError, Unavailable) as error:
        return Unresolved(status="unknown", reason=getattr(error, "strerror", None) or str(error))


def _read_pylock(text: str) -> Lock:
    """Keep versions and hashes and drop the URLs, so that the lock works behind any mirror."""
    versions, hashes = {}, {}
    for package in tomllib.loads(text).get("packages", []):
        name = package["name"]
        files = [*package.get("wheels", []), *([package["sdist"]] if "sdist" in package else [])]
        versions[name] = package.get("version", "")
        hashes[name] = tuple(sorted({file["hashes"]["sha256"] for file in files if "sha256" in file.get("hashes", {})}))
        if not hashes[name]:
            raise Unavailable(f"The index gives no SHA-256 hash for {name}, so it cannot be locked.")
    return Lock(versions=versions, hashes=hashes)
