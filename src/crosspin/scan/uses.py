"""Which ops consume a value, and so what kind of value it is."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Uses:
    """The uses of one value. It is complete only once the whole graph has been walked."""

    ops: dict[str, None] = field(default_factory=dict)  # an ordered set
    kinds: set[str] = field(default_factory=set)

    def add(self, op: str, kind: str) -> None:
        self.ops[op] = None
        self.kinds.add(kind)

    def kind(self, default: str = "weight") -> str:
        """A value is a bound, say, only if nothing uses it as anything else."""
        return next(iter(self.kinds)) if len(self.kinds) == 1 else default
