import argparse
from pathlib import Path

from crosspin.commands import options
from crosspin.project import Project
from crosspin.report.site import write_site
from crosspin.report.tables import write_tables
from crosspin.terminal import print_json, say, tell

_GITHUB_LIMIT = 500_000  # bytes of Markdown that GitHub renders


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the site there, and leave docs/ as it is")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find()
    if args.out:
        write_site(project, args.out)
        written = [args.out / "index.html"]
    else:
        written = write_tables(project)
        if written[0].stat().st_size > _GITHUB_LIMIT:
            tell(f"{written[0]} may be too large for GitHub to show; `crosspin report --out DIR` writes a site.")
    if args.json:
        print_json(written=[str(path) for path in written])
    else:
        say(f"Wrote {' and '.join(map(str, written))}.")
    return 0
