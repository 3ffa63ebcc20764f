import argparse

from crosspin.commands import options
from crosspin.project import Project
from crosspin.results.compare import label
from crosspin.terminal import print_json, say


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_matrix(parser)
    options.add_platform(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find(args.platform)
    rows, lines = [], []
    for matrix in project.select(args.matrix):
        expansion, accepted = project.expansion(matrix), project.store.accepted(matrix.name)
        for name in expansion.names():
            result, versions = accepted.get(name), expansion.versions(name)
            rows.append({"name": name, "matrix": matrix.name, "versions": versions, "status": result and result.status})
            pins = " ".join(f"{package}=={version}" for package, version in versions.items())
            lines.append(f"{name:32} {pins:48} {label(result) if result else 'no accepted result'}")
    if args.json:
        print_json(cells=rows)
    else:
        say("\n".join(lines))
    return 0
