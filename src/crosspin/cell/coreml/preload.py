"""For a matrix's `warm`: imports coremltools as a step does, with all packages that it does not need hidden."""

from crosspin.cell.coreml.options import PACKAGES
from crosspin.cell.reuse import import_as_a_step

import_as_a_step(f"{__package__}.convert", PACKAGES)
