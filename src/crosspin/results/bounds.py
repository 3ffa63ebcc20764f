"""What a result shows of the range that one package declares for another."""

from crosspin.results.model import CellResult
from crosspin.utils.requirements import package_of, specifier_of


def declared_range(result: CellResult, library: str, dependency: str) -> tuple[str, ...]:
    """Specifiers, any one of which will do. None, if the result shows no bound."""
    if bounds := [str(specifier_of(each)) for each in result.bounds.get(library, ()) if package_of(each) == dependency]:
        return (",".join(bounds),)
    sides = result.clash.sides if result.clash and result.clash.package == dependency else ()
    return next((side.allowed for side in sides if side.asker == library), ())
