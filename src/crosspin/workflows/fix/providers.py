"""Which package to install for a missing module. That a package has the module's name is not enough to run it."""

import functools
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.engine.environments.contents import Contents
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.locking.popular import popular
from crosspin.probes.libraries import libraries
from crosspin.workflows.fix.imports import has_own_module

# What people call their own modules. Some wheels ship these too, by mistake.
_OWN_NAMES = (
    "api app backend benchmarks common config constants core data database dataset db docs engine example examples "
    "helper helpers lib main model models network scripts server settings src test tests tools train util utils"
)
_MAX_LOOKS = 20


def provider_of(module: str, root: Path, releases: InstallableReleases, vouched: Iterable[str] = ()) -> str | None:
    """Find it among the `vouched` packages, which the project or a library asks for, and then among popular ones."""
    top = module.partition(".")[0]
    if has_own_module(root, top):
        return None
    likeliest = sorted(vouched, key=lambda package: canonicalize_name(top) not in package)[:_MAX_LOOKS]
    releases.prefetch(likeliest)
    for package in likeliest:
        contents = next((releases.contents(package, newest) for newest in releases.of(package)[-1:]), None)
        if contents and has_module(contents, module):
            return package
    if top in _OWN_NAMES.split():
        return None
    parts = module.split(".")
    for prefix in (".".join(parts[:length]) for length in range(len(parts), 0, -1)):
        known = sorted(_by_module().get(prefix, ()), key=lambda package: package != canonicalize_name(prefix))
        for package in filter(None, [libraries().providers.get(prefix), *known]):
            if releases.of(package):
                return package
    return None


def has_module(contents: Contents, module: str) -> bool:
    """Tell whether a release has a module's top-level package or, in a namespace, its part of that."""
    top, _, rest = module.partition(".")
    starts = (f"{top}/__init__.", f"{top}.", *(f"{top}/{rest.partition('.')[0]}{end}" for end in ("/", ".") if rest))
    return any(file.startswith(starts if rest else (f"{top}/", f"{top}.")) for file in contents.files)


@functools.cache
def _by_module() -> dict[str, list[str]]:
    packages: dict[str, list[str]] = {}
    for name, package in popular().items():
        for module in package.modules:
            packages.setdefault(module, []).append(name)
    return packages
