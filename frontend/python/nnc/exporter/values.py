"""Lua expressions as a graph. Python's operators and method calls on a Value make the same ones in Lua."""
import dataclasses
import enum
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import sympy
import torch

from . import lua
from .source import Site

Precedence = enum.IntEnum("Precedence", "ANY OR XOR AND SHIFT SUM PRODUCT UNARY POWER LITERAL PREFIX")
Size = Any  # an int, or a sympy expression of BATCH_SIZE
BATCH_SIZE = sympy.Symbol("batch", integer=True, positive=True)


class Lacking(Exception):
    """nnc has the operation, but not like this. The message finishes the sentence "nnc lacks OPERATION ..."."""


class Operand(NamedTuple):
    value: "Value"
    precedence: Precedence  # the least that needs no parentheses here


Part = lua.Token | Operand


def operation(symbol: str, precedence: Precedence) -> tuple[Callable[..., "Value"], Callable[..., "Value"]]:
    """An operator's method, and its reflection."""
    tighter = Precedence(precedence + 1)
    left, right = (tighter, Precedence.UNARY) if precedence == Precedence.POWER else (precedence, tighter)

    def apply(a: Any, b: Any) -> "Value":
        return Value((*parts_of(a, left, "factor"), f" {symbol} ", *parts_of(b, right, "factor")), precedence)
    return apply, lambda b, a: apply(a, b)


class Value:
    """A tensor, mostly. Any attribute that is not listed here is one of nnc's methods."""

    def __init__(self, parts: tuple[Part, ...] = (), precedence: Precedence = Precedence.PREFIX,
                 hint: str = "x") -> None:
        self.parts, self.precedence = parts, precedence
        self.hint = hint  # for its name, if the source gives none
        self.is_spliced = False  # whether its parts stand wherever it is used, as a number's do
        self.items: list[Any] = []  # of a list
        self.results: list[Value] = []  # of a call with several
        self.group: Value | None = None  # the call of which it is one result
        self.place: int | None = None  # among the several results that Python got
        self.callee: torch.nn.Module | None = None  # the layer that it calls
        self.problem = ""  # why it cannot be translated
        self.is_differentiable: bool = any(operand.is_differentiable for operand in self.operands())
        # The reader sets these when the value joins a call.
        self.call: Call | None = None
        self.site: Site = ()
        self.shape: tuple[Size, ...] = ()
        self.dtype: torch.dtype | None = None

    def operands(self) -> Iterator["Value"]:
        yield from (part.value for part in self.parts if isinstance(part, Operand))
        if self.group:
            yield self.group

    def several(self, count: int) -> list["Value"]:
        """Its results, when it is a call that has more than one."""
        self.results = [Value(hint=self.hint) for _ in range(count)]
        for result in self.results:
            result.group, result.is_differentiable = self, self.is_differentiable
        return self.results

    def __getattr__(self, name: str) -> Callable[..., "Value"]:
        if name.startswith("_"):
            raise AttributeError(name)

        def method(*arguments: Any, **options: Any) -> Value:
            made = call((*parts_of(self, Precedence.PREFIX), ":" + name), "x", *arguments, **options)
            made.is_differentiable &= name != "detach"
            return made
        return method

    def __neg__(self) -> "Value":
        return Value(("-", *parts_of(self, Precedence.POWER)), Precedence.UNARY)

    __add__, __radd__ = operation("+", Precedence.SUM)
    __sub__, __rsub__ = operation("-", Precedence.SUM)
    __mul__, __rmul__ = operation("*", Precedence.PRODUCT)
    __truediv__, __rtruediv__ = operation("/", Precedence.PRODUCT)
    __floordiv__, __rfloordiv__ = operation("//", Precedence.PRODUCT)
    __mod__, __rmod__ = operation("%", Precedence.PRODUCT)
    __pow__, __rpow__ = operation("^", Precedence.POWER)
    __and__, __rand__ = operation("&", Precedence.AND)
    __or__, __ror__ = operation("|", Precedence.OR)
    __xor__, __rxor__ = operation("~", Precedence.XOR)
    __lshift__, __rlshift__ = operation("<<", Precedence.SHIFT)
    __rshift__, __rrshift__ = operation(">>", Precedence.SHIFT)


class Member(Value):
    """A parameter, buffer or constant that modules hold."""

    def __init__(self, tensor: torch.Tensor, is_stored: bool) -> None:
        super().__init__()
        self.tensor = tensor
        self.owners: list[tuple[torch.nn.Module, str]] = []
        self.is_stored = is_stored  # in the weights; otherwise the script spells it out
        self.is_parameter = self.is_differentiable = isinstance(tensor, torch.nn.Parameter)

    def current(self) -> torch.Tensor:
        """Its owner may have replaced a buffer with another tensor."""
        owner, name = self.owners[0]
        return owner._buffers.get(name, self.tensor)


@dataclasses.dataclass(eq=False)
class Call:
    """One call of a module, or of the loss. It becomes a Lua function."""
    module: torch.nn.Module  # whose members it can name
    parent: "Call | None"
    site: Site = ()
    arguments: dict[Value, str] = dataclasses.field(default_factory=dict)  # as Python passed them, with their names
    returned: list[Value] = dataclasses.field(default_factory=list)  # as Python returned them
    steps: "list[Value | Call]" = dataclasses.field(default_factory=list)
    assignments: list[Value] = dataclasses.field(default_factory=list)  # those of the steps that change a state

    def lineage(self) -> list["Call"]:
        """Itself, and then its callers."""
        return [self, *self.parent.lineage()] if self.parent else [self]


BATCH = Value(hint="batch")


def is_step(value: Value) -> bool:
    """Whether some call computes it."""
    return value is not BATCH and not isinstance(value, Member)


def alias(value: Value) -> Value:
    return Value(parts_of(value), value.precedence if value.is_spliced else Precedence.PREFIX, value.hint)


def spliced(value: Value) -> Value:
    value.is_spliced = True
    return value


def call(callee: tuple[Part, ...], hint: str, /, *arguments: Any, **options: Any) -> Value:
    """Options that are None are left out, and so are the last arguments."""
    given = [*arguments, {name: value for name, value in options.items() if value is not None} or None]
    while given and given[-1] is None:
        given.pop()
    return Value((*callee, "(", *lua.joined(map(parts_of, given)), ")"), hint=hint)


class Library:
    """A Lua table of functions."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Callable[..., Value]:
        return functools.partial(call, (f"{self._path}.{name}",), "x")


nnc, losses, math = Library("nnc"), Library("nnc.loss"), Library("math")


def verbatim(code: str) -> Value:
    return spliced(Value((code,), Precedence.LITERAL))


def axis(dim: Any) -> Any:
    """PyTorch's dimension, or list of them, as nnc counts."""
    if isinstance(dim, (list, tuple)):
        return axis(dim[0]) if len(dim) == 1 else [axis(item) for item in dim]
    return None if dim is None else verbatim(str(dim + 1 if dim >= 0 else dim))


SIZE_FUNCTIONS: dict[str, Callable[..., Any]] = {  # by the names of sympy's classes, and of torch's own
    "Add": operator.add,
    "Mul": operator.mul,
    "ToFloat": lambda x: x * 1.0,
    "OpaqueUnaryFn_sqrt": math.sqrt,
    "Max": math.max,
    "Min": math.min,
    **dict.fromkeys(["Pow", "FloatPow"], operator.pow),
    **dict.fromkeys(["FloorDiv", "CleanDiv"], operator.floordiv),
    **dict.fromkeys(["IntTrueDiv", "FloatTrueDiv"], operator.truediv),
    **dict.fromkeys(["Mod", "PythonMod"], operator.mod),
    **dict.fromkeys(["floor", "FloorToInt", "TruncToInt"], math.floor),
    **dict.fromkeys(["ceiling", "CeilToInt"], math.ceil),
}


def size_value(size: Size) -> Value | int | float:
    if size.is_number:
        return int(size) if size.is_Integer else float(size)
    if size == BATCH_SIZE:
        return BATCH
    if size.is_Add and (constant := size.as_coeff_Add()[0]):
        rest = size_value(size - constant)
        return spliced(rest + size_value(constant) if constant > 0 else rest - size_value(-constant))  # type: ignore
    if type(size).__name__ not in SIZE_FUNCTIONS:
        raise Lacking(f"with a size of {size}")
    function, operands = SIZE_FUNCTIONS[type(size).__name__], [size_value(operand) for operand in size.args]
    if len(operands) == 1:
        return spliced(function(*operands))
    return functools.reduce(lambda a, b: spliced(function(a, b)), operands)


def parts_of(thing: Any, precedence: Precedence = Precedence.ANY, hint: str = "size") -> tuple[Part, ...]:
    """A Value, or Python's data, as an operand in Lua."""
    if isinstance(thing, sympy.Basic):
        return parts_of(size_value(thing), precedence, hint)
    if isinstance(thing, Value):
        if not thing.is_spliced:
            return (Operand(thing, precedence),)
        return thing.parts if thing.precedence >= precedence else ("(", *thing.parts, ")")
    if thing is None or isinstance(thing, bool):
        return ("nil" if thing is None else str(thing).lower(),)
    if isinstance(thing, (int, float)):
        number = lua.Number(thing, hint)
        return ("(", number, ")") if thing < 0 and precedence > Precedence.UNARY else (number,)
    if isinstance(thing, str):
        return (lua.string(thing),)
    if isinstance(thing, (list, tuple)):
        return lua.table(parts_of(item, hint=hint) for item in thing)
    if isinstance(thing, dict):
        return lua.table((lua.key(name), " = ", *parts_of(item, hint=name)) for name, item in thing.items())
    raise Lacking(f"with an argument of type {type(thing).__name__}")


def listed(items: list[Value]) -> Value:
    """A list of tensors, which a loop may fill."""
    value = Value(parts_of(items), Precedence.LITERAL, "parts")
    value.items = items
    return value
