import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_fields, say
from crosspin.errors import BadInput, ExitStatus
from crosspin.workflows.init import init
from crosspin.workflows.init.templating import GitHub


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--axis", action="append", default=[], metavar="PACKAGE", help="a dependency to vary (repeatable)")
    add("--from", dest="source", metavar="SOURCE", help="the wheel, folder or git+ URL that tox takes crosspin from")
    add("--github", action="store_true", help="also write a nightly job for GitHub Actions")
    add("--shards", type=options.positive, default=0, metavar="N", help="split that job across N runners")
    add("--macos", action="store_true", help="also run the quick cells on a Mac")
    add("--pages", action="store_true", help="publish the site on GitHub Pages, in place of what is there")
    add("--pull-request", action="store_true", help="open a pull request with the results, when there is news")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    github = GitHub(shards=args.shards, macos=args.macos, pages=args.pages, pull_request=args.pull_request)
    if github != GitHub() and not args.github:
        raise BadInput("--shards, --macos, --pages and --pull-request go with --github")
    done = init(Path.cwd(), args.axis, args.source, github=github if args.github else None, progress=log)
    if args.json:
        print_fields(done, "written", "cells")
    elif done.written:
        say(f"Wrote {', '.join(done.written)}.")
        say("Next: `crosspin lock`, `crosspin run`, `crosspin accept`, `crosspin report`.")
    else:
        say("Nothing to change.")
    return ExitStatus.OK
