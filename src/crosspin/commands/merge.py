import argparse
from pathlib import Path

from crosspin.commands import options
from crosspin.errors import BadInput, Unavailable
from crosspin.merging import merge
from crosspin.project import Project
from crosspin.results.bundle import read_bundle
from crosspin.terminal import print_json, say
from crosspin.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="shards' files, or folders that hold them (default: reports/latest/shards)",
    )
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find()
    paths = args.paths or [project.shards_folder]
    files = [file for path in paths for file in (sorted(path.rglob("*-of-*.json")) if path.is_dir() else [path])]
    if not files:
        raise BadInput(f"{paths[0]} holds no shard; `crosspin run --shard I/N` writes one")
    bundles = {file: read_bundle(file) for file in files}
    missing = merge(project, bundles)
    merged = [result.name for bundle in bundles.values() for result in bundle.cells]
    if args.json:
        print_json(merged=merged, missing=missing)
    else:
        say(f"Merged {count(len(merged), 'result')} from {count(len(bundles), 'file')} into reports/latest.")
        if missing:
            say(f"Missing: shard {', '.join(missing)}.")
    return Unavailable.exit_status if missing else 0
