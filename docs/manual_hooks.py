"""Gives MkDocs the pages at the repository's root, and mends the links that lead out of `docs`."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
REPOSITORY = os.environ.get("CROSSPIN_REPOSITORY", "")
AT_THE_ROOT = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
ON_THE_SITE = {"compatibility.md": "tables.html", "exports.md": "exports.html", "ranges.md": "ranges.html"}


def on_files(files, config):
    for name, page in AT_THE_ROOT.items():
        files.append(File.generated(config, page, content=(ROOT / name).read_text(encoding="utf-8")))
    return files


def on_page_markdown(markdown, page, **_):
    folder = ROOT if page.file.src_uri in AT_THE_ROOT.values() else ROOT / "docs"
    markdown = re.sub(r"\]\(([\w./-]+)(#[\w-]+)?\)", lambda link: f"]({target(folder / link[1], link[2])})", markdown)
    return markdown.replace("git+URL", f"git+{REPOSITORY}") if REPOSITORY else markdown


def target(path, fragment):
    name = path.resolve().relative_to(ROOT.resolve()).as_posix()
    page = name.removeprefix("docs/")
    if page in ON_THE_SITE:
        return f"site:{'workarounds.html' if fragment == '#workarounds' else ON_THE_SITE[page]}"
    if name in AT_THE_ROOT or page != name:
        return AT_THE_ROOT.get(name, page) + (fragment or "")
    return f"{REPOSITORY}/blob/HEAD/{name}" if REPOSITORY else "nowhere:"


def on_page_content(html, **_):
    """MkDocs leaves a link with a scheme alone, so these two have come through unchecked."""
    return html.replace('href="site:', 'href="../').replace(' href="nowhere:"', "")
