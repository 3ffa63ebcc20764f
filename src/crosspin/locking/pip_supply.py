"""Reads where pip takes an environment's packages from, out of its files and variables."""

import configparser
import os
import re
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from crosspin.errors import BadInput
from crosspin.locking.installer import Installer
from crosspin.locking.settings import MAX_BYTES, spelled
from crosspin.locking.sources import local_path
from crosspin.locking.supply import Supply, located
from crosspin.utils.cutoffs import instant
from crosspin.utils.files import read_text


def with_pip(supply: Supply, folder: Path, installer: Installer) -> Supply:
    """Put pip's settings over uv's. For another installer: only if pip names a server, and without its cooldown."""
    options = _options(folder, installer.prefix)
    extras, links = (_existing(options.get(key, ""), folder) for key in ("extra-index-url", "find-links"))
    no_index, main = _is_on(options.get("no-index", "no")), options.get("index-url")
    is_remote = any(local_path(url) is None for url in extras)
    if installer.name != "pip" and not (no_index or main or is_remote):
        return supply
    supply = _with_network(supply, options, folder)
    if installer.name == "pip" and "uploaded-prior-to" in options:
        supply.settings["exclude-newer"] = _cutoff(options["uploaded-prior-to"])
    if no_index:
        return replace(supply, indexes=[], links=links, ties={})
    if main:
        supply = replace(supply, indexes=[{"url": located(main, folder)}], links=[], ties={})
    if main or extras:
        supply.settings["index-strategy"] = "first-index"
        indexes = [*({"url": url, "is-extra": True} for url in extras), *supply.indexes]
        indexes.sort(key=lambda index: _is_public(index["url"]))
        supply.indexes = [index | {"default": index is indexes[-1]} for index in indexes]
    return replace(supply, links=[*links, *supply.links])


def _is_public(url: str) -> bool:
    """Whether this is the public index, which many give as the extra one beside their own."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return urlsplit(url).netloc.lower() == urlsplit(PYPI_SIMPLE_ENDPOINT).netloc


def _existing(locations: str, folder: Path) -> list[str]:
    """The URLs in a list, without the local ones that do not exist, which pip passes over."""
    urls = [located(location, folder) for location in locations.split()]
    return [url for url in urls if (path := local_path(url)) is None or os.access(path, os.F_OK)]


def _is_on(value: str) -> bool:
    is_on = value.lower() in ("1", "true", "t", "yes", "y", "on")
    if not is_on and value.lower() not in ("0", "false", "f", "no", "n", "off"):
        raise BadInput("pip's `no-index` must be true or false")
    return is_on


def _cutoff(value: str) -> str:
    try:
        if days := re.fullmatch(r"P(\d+)D", value.upper()):
            return instant(datetime.now(UTC) - timedelta(days=int(days[1])))
        return instant(datetime.fromisoformat(value.upper()).astimezone())  # unlike uv's, a date is the day's start
    except (ValueError, OverflowError):
        raise BadInput("pip's `uploaded-prior-to` must be a date, an instant or a number of days, as in P7D") from None


def _with_network(supply: Supply, options: dict[str, str], folder: Path) -> Supply:
    settings, environment = dict(supply.settings), dict(supply.environment)
    if cert := options.get("cert") or environment.get("REQUESTS_CA_BUNDLE"):
        path = _file(cert, folder)
        environment.pop("SSL_CERT_FILE", None)
        environment["SSL_CERT_DIR" if path.is_dir() else "SSL_CERT_FILE"] = environment["REQUESTS_CA_BUNDLE"] = str(
            path
        )
    if cert := options.get("client-cert"):
        environment["SSL_CLIENT_CERT"] = str(_file(cert, folder))
    if hosts := options.get("trusted-host"):
        environment["UV_INSECURE_HOST"] = " ".join([*hosts.split(), *environment.get("UV_INSECURE_HOST", "").split()])
    if proxy := options.get("proxy"):
        settings = {key: value for key, value in settings.items() if not key.endswith("-proxy")}
        environment = {name: value for name, value in environment.items() if not name.upper().endswith("_PROXY")}
        environment["ALL_PROXY"] = proxy if "://" in proxy else f"http://{proxy}"
    return replace(supply, settings=settings, environment=environment)


def _file(name: str, folder: Path) -> Path:
    return folder / re.sub(r"^~(?=/)", lambda _: str(Path.home()), name)


def _options(folder: Path, prefix: Path) -> dict[str, str]:
    """The options of `pip install`. Any file's [install] beats every [global], and an empty value says nothing."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _files(folder, prefix)):
        parser = configparser.RawConfigParser()
        try:
            parser.read_string(read_text(path, MAX_BYTES))
        except configparser.Error as error:  # its text quotes the line, which may hold a password
            line = getattr(error, "lineno", None) or getattr(error, "errors", [["?"]])[0][0]
            raise BadInput(f"{path}: line {line} is not valid in pip's settings") from None
        for name in parser.sections():
            values = {spelled(key).removeprefix("--"): value for key, value in parser.items(name)}
            sections.get(name.lower(), {}).update(values)
    variables = {spelled(name[4:]): value for name, value in os.environ.items() if name.startswith("PIP_")}
    layers = [*sections.values(), variables]
    return {key: value.strip() for layer in layers for key, value in layer.items() if value.strip()}


def _files(folder: Path, prefix: Path) -> list[Path]:
    """pip's files, of which a later one wins."""
    given = os.environ.get("PIP_CONFIG_FILE")
    if given == os.devnull:
        return []
    user = [Path.home() / ".pip", platformdirs.user_config_path("pip")]
    if sys.platform == "darwin" and not user[1].is_dir():
        user[1] = Path.home() / ".config" / "pip"
    last = [folder / given] if given else []
    places: list[str | Path] = [*_system_folders(), *([] if last and last[0].exists() else user), prefix]
    return [*(Path(place, "pip.conf") for place in places), *last]


def _system_folders() -> list[str]:
    folders = platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep)
    return folders if sys.platform == "darwin" else [*folders, "/etc"]
