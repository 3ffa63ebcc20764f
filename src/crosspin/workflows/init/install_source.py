"""Where tox gets crosspin from. It is not on PyPI, so its bare name would install a stranger's package."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import quote, urlsplit

from crosspin.errors import BadInput


def crosspin_requirement(given: str | None, root: Path) -> str:
    location = given or _installed_from()
    if not re.match(r"[a-z+]+://", location):
        path = root / Path(location).expanduser()
        if not path.exists():
            raise BadInput(f"--from: {location} is neither a URL nor an existing file or folder")
        location = path.resolve().as_uri()
    if urlsplit(location).password:
        raise BadInput("--from: the URL holds a password, which would be written to your tox configuration")
    return f"crosspin @ {quote(location, safe='%+:/@#=&~')}"


def _installed_from() -> str:
    record = json.loads(metadata.distribution("crosspin").read_text("direct_url.json") or "{}")
    if "url" not in record:
        raise BadInput("cannot tell where crosspin was installed from; give --from with its wheel, folder or git URL")
    vcs, subdirectory = record.get("vcs_info"), record.get("subdirectory")
    url = f"{vcs['vcs']}+{record['url']}@{vcs['commit_id']}" if vcs else str(record["url"])
    return f"{url}#subdirectory={subdirectory}" if subdirectory else url
