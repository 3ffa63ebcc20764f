"""One shard's results as one file. It is what `run --json` prints, so either can be merged."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from crosspin.errors import BadInput
from crosspin.matrix.model import Matrix
from crosspin.results.model import SCHEMA, CellResult
from crosspin.utils.files import NewerFormat, digest, write_atomically

# So that shards from a release without these keys still merge.
_HASHED_IF_SET = (
    *("set-env", "pass-env", "branches", "sweep", "stride", "rotate"),
    *("allow", "cwd", "exporters", "architectures", "quantizers"),
)


class Origin(msgspec.Struct, frozen=True):
    cutoff: str
    definition: str  # a hash of the matrix file's other settings


class Bundle(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    cells: Sequence[CellResult]
    shard: tuple[int, int] | None = None
    matrices: dict[str, Origin] = {}  # empty unless the cells ran as their matrices declare


class _Header(msgspec.Struct):
    schema: int


def origins(matrices: Iterable[Matrix]) -> dict[str, Origin]:
    return {matrix.name: Origin(matrix.file.cutoff, _definition(matrix)) for matrix in matrices}


def _definition(matrix: Matrix) -> str:
    settings = msgspec.to_builtins(matrix.file) | {"cutoff": ""}
    for probe in (probe for probe in settings["probes"] if probe["isolated"]):
        del probe["isolated"]
    for table in (settings, *settings["probes"]):
        for key in (each for each in _HASHED_IF_SET if not table.get(each)):
            table.pop(key, None)
    return digest(msgspec.Raw(msgspec.json.encode(settings)))  # the keys stay in the order of the fields


def write_bundle(folder: Path, platform: str, bundle: Bundle) -> Path:
    number, total = bundle.shard or (1, 1)
    path = folder / f"{platform}-{number}-of-{total}.json"
    write_atomically(path, msgspec.json.encode(bundle))
    return path


def read_bundle(path: Path) -> Bundle:
    try:
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if (schema := msgspec.json.decode(content, type=_Header).schema) > SCHEMA:
            raise NewerFormat(path, schema, SCHEMA)
        return msgspec.json.decode(content, type=Bundle)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path}: is not a shard's results ({error})") from None
