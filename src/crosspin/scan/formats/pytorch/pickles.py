"""Read a pickle as data. Nothing that it names is imported or called: a call becomes a record of that call."""

import pickletools
from dataclasses import dataclass, field
from typing import IO, Any

from crosspin.errors import BadInput

CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINUNICODE"),
    *("BINBYTES", "BINBYTES8", "SHORT_BINBYTES", "BYTEARRAY8"),
}
MAX_INSTRUCTIONS = 4_000_000  # bounds the memory; a tensor takes about 30
PERSISTENT = "persistent id"  # stands for a function, where the pickle refers to something outside itself


@dataclass(frozen=True)
class Global:
    name: str


@dataclass(eq=False, repr=False)
class Object:
    """What a call would have made, and what was then put into it. A dict is one too, so that no key is hashed."""

    function: str
    args: tuple[Any, ...] = ()
    state: Any = None
    items: list[Any] = field(default_factory=list)
    pairs: list[tuple[Any, Any]] = field(default_factory=list)


def load(stream: IO[bytes]) -> Any:
    machine = _Machine()
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
            if count == MAX_INSTRUCTIONS:
                raise BadInput(f"its pickle is longer than the limit of {MAX_INSTRUCTIONS:,} instructions")
            machine.step(opcode.name, argument)
        return machine.stack.pop()
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
        raise BadInput(f"truncated or damaged: its pickle does not parse ({error})") from None


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._outer: list[list[Any]] = []  # the stacks below each mark
        self._memo: dict[int, Any] = {}

    def step(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MARK":
                self._outer.append(self.stack)
                self.stack = []
            case "POP" if self.stack:
                self.stack.pop()
            case "POP" | "POP_MARK":
                self._since_mark()
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = self.stack[-1]
            case "MEMOIZE":
                self._memo[len(self._memo)] = self.stack[-1]
            case "APPEND":
                self._append(self._pop(1))
            case "APPENDS" | "ADDITEMS":
                self._append(self._since_mark())
            case "SETITEM":
                self._set(self._pop(2))
            case "SETITEMS":
                self._set(self._since_mark())
            case "BUILD":
                [state] = self._pop(1)
                self.stack[-1].state = state
            case _:
                value = self._make(opcode, argument)
                self.stack.append(value)

    def _make(self, opcode: str, argument: Any) -> Any:
        if opcode in LITERALS:
            return argument
        if opcode in CONSTANTS:
            return CONSTANTS[opcode]
        match opcode:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "LIST" | "FROZENSET":
                return self._since_mark()
            case "TUPLE":
                return tuple(self._since_mark())
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._pop(int(opcode[-1])))
            case "EMPTY_DICT":
                return Object("dict")
            case "DICT":
                return Object("dict", pairs=_pairs(self._since_mark()))
            case "GLOBAL":
                return Global(argument.replace(" ", "."))
            case "STACK_GLOBAL":
                return Global(".".join(self._pop(2)))
            case "BINPERSID":
                return Object(PERSISTENT, tuple(self._pop(1)))
            case "REDUCE" | "NEWOBJ":
                return _call(*self._pop(2))
            case "NEWOBJ_EX":
                function, args, keywords = self._pop(3)
                return _call(function, (*args, keywords))
        raise ValueError(f"torch.save does not write the instruction {opcode}")

    def _pop(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _since_mark(self) -> list[Any]:
        values, self.stack = self.stack, self._outer.pop()
        return values

    def _append(self, values: list[Any]) -> None:
        target = self.stack[-1]
        (target.items if isinstance(target, Object) else target).extend(values)

    def _set(self, values: list[Any]) -> None:
        self.stack[-1].pairs.extend(_pairs(values))


def _pairs(values: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(values[::2], values[1::2], strict=True))


def _call(function: Any, args: Any) -> Any:
    if not isinstance(args, tuple):
        raise ValueError("a call's arguments are not a tuple")
    match function, args:
        case Global("_codecs.encode"), (str(text), "latin1"):  # how protocol 2 spells bytes
            return text.encode("latin1")
        case Global("__builtin__.bytes"), ():
            return b""
        case Global("torch._tensor._rebuild_from_type_v2"), (Global(rebuild), _, tuple(inner), attributes):
            return Object(rebuild, inner, state=attributes)  # a tensor of a subclass, or with attributes
        case Global(name), _:
            return Object(name, args)
    return Object("call", (function, *args))
