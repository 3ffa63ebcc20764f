"""Which versions to force, to see each side of a clash."""

from packaging.version import Version

from crosspin.locking.model import Clash, Releases
from crosspin.locking.proof import allowed_range
from crosspin.matrix.names import last_patches


def forced_pins(clash: Clash, releases: Releases) -> list[str]:
    """For each side, the last patch that it allows of the minor nearest to the other side."""
    sides = [[version for version in releases if version in allowed_range(side.allowed)] for side in clash.sides]
    position = {version: number for number, version in enumerate(releases)}
    versions = []
    for own, other in (sides, sides[::-1]):
        if own:
            target = position[other[0]] if other else len(releases)
            versions.append(min(last_patches(own).values(), key=lambda version: abs(position[version] - target)))
    return [f"{clash.package}=={version}" for version in sorted(versions, key=Version)]
