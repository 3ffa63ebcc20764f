"""The way to a fix without crosspin: each package of the traceback, release by release, with uv."""

import itertools
import subprocess

from packaging.version import Version
from uv import find_uv_bin

from crosspin.answers.pasted.frames import read_frames
from crosspin.engine.environments.installed import read_environment
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.locking.index import Index

MAX_TRIES = 60


def nearest_first(releases, installed):
    older = [each for each in reversed(releases) if Version(each) < Version(installed)]
    newer = [each for each in releases if Version(each) > Version(installed)]
    return [each for pair in itertools.zip_longest(older, newer) for each in pair if each]


def fix_by_hand(case, environment):
    """Returns the pin that passed, if any, and the number of tries. It changes the environment."""
    python = f"{environment}/bin/python"

    def run():
        return subprocess.run([python, "repro.py"], cwd=case, capture_output=True, text=True, errors="replace")

    def uv_pip(*arguments):
        command = [find_uv_bin(), "pip", *arguments, f"--python={python}", "--only-binary=:all:"]
        return subprocess.run(command, capture_output=True, input="\n".join(frozen), text=True).returncode == 0

    own = read_environment(python)
    frozen = [f"{package}=={version}" for package, version in own.versions.items()]
    releases = InstallableReleases(Index(case), own.interpreter)
    tries = 0
    for package in (each for each in read_frames(run().stderr).packages if each in own.versions):
        for version in nearest_first(releases.of(package), own.versions[package]):
            tries += 1
            if uv_pip("install", f"{package}=={version}") and run().returncode == 0:
                return f"{package} {version}", tries
            if tries == MAX_TRIES:
                return None, tries
        uv_pip("sync", "-")
    return None, tries
