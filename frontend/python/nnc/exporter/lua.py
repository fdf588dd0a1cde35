"""Lua's syntax. A line is a tuple of tokens, in which names and numbers stay apart from the plain text."""
import dataclasses
import math
import re
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, TypeVar

WIDTH = 120
KEYWORDS = frozenset("""and break do else elseif end false for function goto if in local nil not or repeat return then
                        true until while""".split())
RESERVED = KEYWORDS | {"_", "_ENV", "assert", "batch", "ipairs", "math", "net", "nn", "nnc", "self"}
STRING = r'"(?:[^"\\]|\\.)*"'


class Name(str):
    """A local variable."""


@dataclasses.dataclass(frozen=True)
class Number:
    """It may become a loop's counter, or a constructor's parameter named after the hint."""
    value: int | float
    hint: str = dataclasses.field(default="size", compare=False)

    def __str__(self) -> str:
        if math.isfinite(self.value):
            return repr(self.value)
        return "(0 / 0)" if math.isnan(self.value) else "math.huge" if self.value > 0 else "-math.huge"


@dataclasses.dataclass(frozen=True)
class Index:
    """A position, from 1, in a list of modules."""
    value: int
    length: int

    def __str__(self) -> str:
        return f"[{self.value}]"


@dataclasses.dataclass(frozen=True)
class Options:
    """A layer's last argument. An option at its default is left out only when it is printed, so that layers which
    differ in it still look alike."""
    fields: tuple[tuple[str, "Token", str], ...]  # each with its name, and the text of its default
    follows_argument: bool

    def __str__(self) -> str:
        shown = ", ".join(f"{name} = {value}" for name, value, default in self.fields if str(value) != default)
        return shown and f"{', ' * self.follows_argument}{{ {shown} }}"


Token = str | Number | Index | Options
Line = tuple[Token, ...]
T = TypeVar("T")


def text(line: Iterable[Token]) -> str:
    return "".join(map(str, line))


def joined(pieces: Iterable[Iterable[T]]) -> tuple[T | str, ...]:
    """With commas between the pieces."""
    tokens: list[T | str] = []
    for piece in pieces:
        tokens += ", ", *piece
    return tuple(tokens[1:])


def table(items: Iterable[Iterable[T]]) -> tuple[T | str, ...]:
    inside = joined(items)
    return ("{ ", *inside, " }") if inside else ("{}",)


def with_numbers(line: Line, replace: Callable[[Number], Token]) -> Line:
    def visit(token: Token) -> Token:
        if isinstance(token, Options):
            return dataclasses.replace(token, fields=tuple((n, visit(v), default) for n, v, default in token.fields))
        return replace(token) if isinstance(token, Number) else token
    return tuple(map(visit, line))


def numbers(line: Line) -> Iterator[Number]:
    for token in line:
        if isinstance(token, Options):
            yield from numbers(tuple(value for _, value, _ in token.fields))
        elif isinstance(token, Number):
            yield token


def string(content: str) -> str:
    """A literal that holds exactly this text, on one line."""
    def escaped(character: str) -> str:
        if character in '"\\':
            return "\\" + character
        return character if character.isprintable() else f"\\u{{{ord(character):x}}}"
    return '"' + "".join(map(escaped, content)) + '"'


def is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in KEYWORDS


def position(name: str) -> int | None:
    """Where PyTorch's member "0", "1", ... stands in a Lua list."""
    return int(name) + 1 if re.fullmatch(r"0|[1-9][0-9]{0,8}", name) else None


def key(name: str) -> str:
    """As it stands before the = in a table."""
    return name if is_identifier(name) else f"[{string(name)}]"


def field(name: str) -> str:
    """As it follows a table."""
    return "." + name if is_identifier(name) else key(name)


def fresh(wish: str, taken: Container[Any] = ()) -> Name:
    """An identifier like the wish that is neither reserved nor taken."""
    stem = re.sub(r"\W", "_", wish, flags=re.ASCII).strip("_") or "x"
    stem = stem if stem[0].isalpha() else "x" + stem
    name, count = stem, 1
    while name in RESERVED or name in taken:
        count += 1
        name = f"{stem}{'_' * stem[-1].isdigit()}{count}"
    return Name(name)


def marks(code: str) -> Iterator[tuple[int, str, int]]:
    """Where each bracket and comma outside the strings is, and how many brackets enclose it."""
    depth = 0
    for found in re.finditer(STRING + r"|[][(){},]", code):
        mark = found[0]
        depth -= mark in ")]}"
        if not mark.startswith('"'):
            yield found.start(), mark, depth
        depth += mark in "([{"


def wrapped(code: str, indent: str = "") -> list[str]:
    """The line within the width. The items between its widest pair of brackets go on lines of their own."""
    if len(indent + code) <= WIDTH or code.startswith("--"):
        return [indent + code]
    found = list(marks(code))
    outer = [at for at, mark, depth in found if depth == 0 and mark != ","]
    start, end = max(zip(outer[::2], outer[1::2]), key=lambda pair: pair[1] - pair[0], default=(0, 0))
    if code[start:end + 1].startswith("[") or not code[start + 1:end].strip():
        return [indent + code]
    cuts = [start, *(at for at, mark, depth in found if mark == "," and depth == 1 and start < at < end), end]
    items = [code[before + 1:after].strip() + "," for before, after in zip(cuts, cuts[1:])]
    if code[end] == ")":
        items[-1] = items[-1][:-1]
    rows = [items[0]]
    for item in items[1:]:
        if len(f"{indent}  {rows[-1]} {item}") <= WIDTH:
            rows[-1] += " " + item
        else:
            rows.append(item)
    inside = [line for row in rows for line in wrapped(row, indent + "  ")]
    return [indent + code[:start + 1], *inside, indent + code[end:]]


def page(lines: Iterable[str]) -> str:
    """Lines that carry their own indentation, as a file."""
    return "".join(piece + "\n" for line in lines
                   for piece in wrapped(line.lstrip(), " " * (len(line) - len(line.lstrip()))))
