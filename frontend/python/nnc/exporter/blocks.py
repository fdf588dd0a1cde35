"""The body of a Lua function. Loops and branches are found in its text, and so cannot change the meaning."""
import dataclasses
import difflib
import itertools
from collections.abc import Iterator, Sequence

from . import lua
from .lua import Index, Line, Name, Number, Token

LONGEST_ROUND = 64  # lines; looking for longer ones would cost more than it finds
COUNTERS = "k", "i", "j", "n"


@dataclasses.dataclass(frozen=True)
class Assignment:
    """With no targets, any other line."""
    targets: tuple[str, ...]
    line: Line

    def tokens(self) -> Line:
        return (*lua.joined([target] for target in self.targets), " = ", *self.line) if self.targets else self.line


@dataclasses.dataclass(frozen=True)
class Block:
    head: Line
    body: tuple["Item", ...]
    otherwise: tuple["Item", ...] = ()

    def tokens(self) -> Line:
        return (*self.head, *(token for item in self.body + self.otherwise for token in item.tokens()))


Item = Assignment | Block


def names_in(items: Sequence[Item]) -> set[str]:
    return {token for item in items for token in item.tokens() if isinstance(token, Name)}


# Loops

def counts(token: Token) -> bool:
    return isinstance(token, Index) or isinstance(token, Number) and isinstance(token.value, int)


def counted_in(items: Sequence[Assignment]) -> list[Index | Number]:
    return [token for item in items for token in item.line if isinstance(token, (Index, Number)) and counts(token)]


def outline(item: Assignment) -> str:
    return lua.text("#" if counts(token) else token for token in item.tokens())


def count_rounds(items: Sequence[Assignment], outlines: Sequence[str], start: int, period: int) -> int:
    """How often the lines from `start` repeat, with each whole number changing by a step of its own."""
    rounds, steps = 1, None
    while outlines[start:start + period] == outlines[(at := start + rounds * period):at + period]:
        pairs = zip(counted_in(items[at - period:at]), counted_in(items[at:at + period]))
        changes = [(type(after), after.value - before.value) for before, after in pairs]
        if changes != (steps := changes if steps is None else steps):
            break
        rounds += 1
    only_members_change = {kind for kind, step in steps or () if step} == {Index}
    return rounds if rounds > 2 or only_members_change else 1


def linear(counter: Name, scale: int, offset: int) -> Line:
    term = (counter,) if abs(scale) == 1 else (Number(abs(scale), "step"), " * ", counter)
    if scale < 0:
        return (Number(offset, "offset"), " - ", *term)
    return (*term, " + " if offset > 0 else " - ", Number(abs(offset), "offset")) if offset else term


def stands_alone(before: Token, after: Token) -> bool:
    """Whether a sum between these two needs no parentheses."""
    return str(before).endswith(("(", ", ", "[", "= ")) and str(after).startswith((")", ",", "]", " }"))


def over_members(first: Sequence[Assignment], steps: Sequence[int], rounds: int, taken: set[str]) -> Block | None:
    """A loop with `ipairs`, if all that changes is the member of one whole list."""
    rest = iter(steps)
    moving = {(line[at - 1], token, step) for line in (item.line for item in first) for at, token in enumerate(line)
              if counts(token) and (step := next(rest))}
    path, index, step = moving.pop() if len(moving) == 1 else ("", None, 0)
    if index != Index(1, rounds) or step != 1 or not str(path).startswith(("self", "net")):
        return None
    member, rest = lua.fresh("block" if "block" in str(path) else "layer", taken), iter(steps)
    body = []
    for item in first:
        line: list[Token] = []
        for token in item.line:
            line[-1:] = [member] if counts(token) and next(rest) else [*line[-1:], token]
        body.append(Assignment(item.targets, tuple(line)))
    return Block(("for _, ", member, f" in ipairs({path}) do"), tuple(body))


def loop(first: Sequence[Assignment], second: Sequence[Assignment], rounds: int, taken: set[str]) -> Block:
    steps = [int(after.value - before.value) for before, after in zip(counted_in(first), counted_in(second))]
    if block := over_members(first, steps, rounds, taken):
        return block
    counter = Name(next((name for name in COUNTERS if name not in taken), None) or lua.fresh("k", taken))
    start = next((int(token.value) for token, step in zip(counted_in(first), steps) if step == 1), 1)
    body, rest = [], iter(steps)
    for item in first:
        line: list[Token] = []
        for before, token, after in zip(("", *item.line), item.line, (*item.line[1:], "")):
            if not isinstance(token, (Index, Number)) or not counts(token) or not (step := next(rest)):
                line.append(token)
                continue
            value = linear(counter, step, int(token.value) - step * start)
            line += (("[", *value, "]") if isinstance(token, Index)
                     else value if len(value) == 1 or stands_alone(before, after) else ("(", *value, ")"))
        body.append(Assignment(item.targets, tuple(line)))
    head = ("for ", counter if any(steps) else "_", f" = {start}, ", Number(start + rounds - 1, "count"), " do")
    return Block(head, tuple(body))


def rolled(items: Sequence[Assignment], taken: set[str]) -> list[Item]:
    """With a loop in place of each run of lines that repeat."""
    outlines, taken = [outline(item) for item in items], taken | names_in(items)
    result: list[Item] = []
    start = 0
    while start < len(items):
        periods = range(1, min(LONGEST_ROUND, (len(items) - start) // 2) + 1)
        runs = [(period, rounds) for period in periods if outlines[start] == outlines[start + period]
                and (rounds := count_rounds(items, outlines, start, period)) > 1]
        period, rounds = max(runs, key=lambda run: run[0] * run[1], default=(1, 1))
        middle = start + period
        result.append(loop(items[start:middle], items[middle:middle + period], rounds, taken) if runs else items[start])
        start += period * rounds
    return result


# Modes

def merged(training: Sequence[Item], evaluation: Sequence[Item]) -> list[Item]:
    """One body for both modes, with a branch wherever they differ."""
    texts = [[lua.text(item.tokens()) for item in items] for items in (training, evaluation)]
    result: list[Item] = []
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, *texts, autojunk=False).get_opcodes():  # type: ignore
        if kind == "equal":
            result += training[a:a_end]
        elif kind == "insert":
            result.append(Block(("if not nnc.training() then",), tuple(evaluation[b:b_end])))
        else:
            result.append(Block(("if nnc.training() then",), tuple(training[a:a_end]), tuple(evaluation[b:b_end])))
    return result


# Printing

def assigned_in(item: Item) -> Iterator[str]:
    if isinstance(item, Assignment):
        yield from (target for target in item.targets if isinstance(target, Name))
    else:
        yield from itertools.chain.from_iterable(map(assigned_in, item.body + item.otherwise))


def shortened(items: Sequence[Item]) -> list[Item]:
    """`x = f(x)` and `return x` as one line."""
    *others, before, last = Assignment((), ()), *items
    if (isinstance(before, Assignment) and isinstance(last, Assignment) and len(before.targets) == 1
            and last.line == ("return ", *before.targets)):
        return [*others[1:], Assignment((), ("return ", *before.line))]
    return list(items)


def indented(lines: Sequence[Line]) -> list[Line]:
    return [("  ", *line) for line in lines]


def enclosed(head: Line, body: Sequence[Line], tail: str = "end") -> list[Line]:
    """On one line, if it is a short one."""
    room = lua.WIDTH - 10  # for the indentation
    if len(body) == 1 and len(lua.text((*head, *body[0], tail))) < room:
        return [(*head, " ", *body[0], " " + tail)]
    return [head, *indented(body), (tail,)]


def printed(items: Sequence[Item], declared: set[str]) -> list[Line]:
    """The lines, with each variable declared as late as it can be."""
    lines: list[Line] = []
    declared = set(declared)
    last_use = {name: at for at, item in enumerate(items) for name in names_in([item])}
    for at, item in enumerate(items):
        new = [name for name in dict.fromkeys(assigned_in(item)) if name not in declared]
        if isinstance(item, Block):
            new = [name for name in new if last_use[name] > at]
        is_declaration = isinstance(item, Assignment) and new and set(new) == set(item.targets)
        if new and not is_declaration:
            lines.append(("local " + ", ".join(new),))
        declared.update(new)
        if isinstance(item, Assignment):
            lines.append(("local " * bool(is_declaration), *item.tokens()))
        elif item.otherwise:
            lines += [item.head, *indented(printed(item.body, declared)), ("else",),
                      *indented(printed(item.otherwise, declared)), ("end",)]
        else:
            lines += enclosed(item.head, printed(item.body, declared))
    return lines
