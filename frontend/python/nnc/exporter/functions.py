"""Writes each call as a Lua function, with the statements and the names that the Python has."""
import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import torch

from . import blocks, lua
from .blocks import Assignment, Item
from .flow import Flow
from .lua import Line, Name
from .members import path_line
from .source import Site
from .values import BATCH, BATCH_SIZE, Call, Member, Operand, Part, Precedence, Value, parts_of

LONGEST_EXPRESSION = 88  # characters; a longer one is split over several statements
MOST_LOCALS = 90  # in each mode; Lua allows a function 200
FEWEST_COLLECTED = 4  # items of a list that are taken for the results of a loop
SPARE = Name("spare")  # the table that holds any further variables


@dataclasses.dataclass(eq=False)
class Statement:
    targets: list[Value | None]  # None for a result that nothing uses
    parts: tuple[Part, ...]
    precedence: Precedence
    site: Site
    callee: torch.nn.Module | None = None
    places: list[int | None] = dataclasses.field(default_factory=lambda: [None])  # among Python's results
    stays: bool = False  # on a line of its own

    def operands(self) -> Iterator[Value]:
        return (part.value for part in self.parts if isinstance(part, Operand))

    def absorb(self, value: Value, maker: "Statement") -> None:
        at, operand = next((at, p) for at, p in enumerate(self.parts) if isinstance(p, Operand) and p.value is value)
        inside = maker.parts if maker.precedence >= operand.precedence else ("(", *maker.parts, ")")
        if len(self.parts) == 1:
            self.precedence = maker.precedence
        self.parts = (*self.parts[:at], *inside, *self.parts[at + 1:])

    def length(self) -> int:
        return sum(len(part.value.hint if isinstance(part, Operand) else str(part)) for part in self.parts)


@dataclasses.dataclass
class Function:
    parameters: list[str]
    body: list[Item]
    chain: list[torch.nn.Module | None]  # the modules that it applies in turn, if that is all that it does

    def text(self) -> str:
        return lua.text((*self.parameters, *(token for item in self.body for token in ("\n", *item.tokens()))))


def python_name(statement: Statement, k: int, last_use: Site) -> str | None:
    """What Python calls a statement's k-th target: None if it was part of a larger expression, "" if it had no name."""
    depth = 0
    while depth < min(len(statement.site), len(last_use)) and statement.site[depth] is last_use[depth]:
        depth += 1
    sources = [visit.statement for visit in statement.site[depth:]]
    if not sources or sources[0].returns:
        return None
    place, names = statement.places[k], sources[0].targets
    if place is not None and (len(names) > 1 or len(statement.places) > 1):
        return names[place] if place < len(names) else ""
    return next((source.targets[0] for source in sources if len(source.targets) == 1), "")


def batch_from(value: Value) -> Line | None:
    """What follows the value's name to give the batch size."""
    for axis, size in enumerate(value.shape):
        if not isinstance(size, int) and (factor := size / BATCH_SIZE).is_Integer:
            return (f".shape[{axis + 1}]",) if factor == 1 else (f".shape[{axis + 1}] // ", lua.Number(int(factor)))
    return None


class Writer:
    """Writes the calls of one mode. `functions` gets the distinct ones of each module."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.functions: dict[torch.nn.Module, dict[str, Function]] = collections.defaultdict(dict)

    def statements(self, call: Call, owner: str) -> list[Statement]:
        made = []
        for step in call.steps:
            if isinstance(step, Call):
                made += [self.invocation(step, call, owner)] if step in self.flow.calls else []
            elif step in self.flow.live and not step.group:
                results: list[Value | None] = [x if x in self.flow.live else None for x in step.results]
                made.append(Statement([] if step in call.assignments else results or [step], step.parts,
                                      step.precedence, step.site, step.callee,
                                      [x.place for x in step.results or [step]],
                                      stays=bool(results) or step in call.assignments))
        return made

    def invocation(self, call: Call, caller: Call, owner: str) -> Statement:
        """Writes the function for a module's call, and gives the statement that calls it."""
        inputs, outputs = self.flow.inputs[call], self.flow.outputs[call]
        arguments = [*(x for x in call.arguments if x in inputs), *(x for x in inputs if x not in call.arguments)]
        results = [*dict.fromkeys([*(x for x in call.returned if x in outputs), *outputs])]
        body = Body(self, call, "self", results, lua.joined(map(parts_of, results)))
        if body.uses_batch and not any(map(batch_from, arguments)):
            arguments.append(BATCH)
        function = body.function({x: call.arguments.get(x, x.hint) for x in arguments})
        known = self.functions[call.module]
        variant = list(known).index(text) if (text := function.text()) in known else len(known)
        known.setdefault(text, function)
        callee = path_line(owner, caller.module, self.flow.members.descendants(caller.module)[call.module])
        parts = (*callee, f":{method_name(variant)}" * (variant > 0), "(", *lua.joined(map(parts_of, arguments)), ")")
        places = [call.returned.index(x) if x in call.returned else None for x in results]
        return Statement([*results], parts, Precedence.PREFIX, call.site, None if variant else call.module,
                         places, stays=len(results) != 1)


def method_name(variant: int) -> str:
    """A module that is called in ways which give different code has a method for each."""
    return f"forward_{variant + 1}" if variant else "forward"


class Body:
    def __init__(self, writer: Writer, call: Call, owner: str, results: Sequence[Value],
                 returned: tuple[Part, ...]) -> None:
        self.members, self.call, self.owner = writer.flow.members, call, owner
        self.statements = writer.statements(call, owner)
        self.chain = self.find_chain(results)
        if returned:
            self.statements.append(Statement([], ("return ", *returned), Precedence.ANY, call.site, stays=True))
        self.uses_batch = any(x is BATCH for statement in self.statements for x in statement.operands())
        self.reserved = {SPARE} if owner == "self" else {SPARE, "out", "b"}  # the loss has those two
        self.names: dict[Value, str] = {}
        self.wishes: dict[Value, str | None] = {}

    def find_chain(self, results: Sequence[Value]) -> list[torch.nn.Module | None]:
        latest: Sequence[Value | None] = [*self.call.arguments][:1]
        for statement in self.statements:
            if list(statement.operands()) != latest or statement.parts[-3:-2] != ("(",):
                return [None]
            latest = statement.targets
        return [statement.callee for statement in self.statements] if latest == list(results) else [None]

    def users(self) -> dict[Value | None, list[Statement]]:
        found: dict[Value | None, list[Statement]] = collections.defaultdict(list)
        for statement in self.statements:
            for operand in statement.operands():
                found[operand].append(statement)
        return found

    def collect_lists(self) -> None:
        """A list whose items one line of Python made is filled as they are made, so that the lines form a loop."""
        makers = {x: statement for statement in self.statements for x in statement.targets}
        for statement in list(self.statements):
            whole = statement.targets[0] if statement.targets else None
            items = whole.items if whole else []
            lines = {makers[x].site[-1].statement if x in makers and makers[x].site else None for x in items}
            if not whole or len(set(items)) < max(len(items), FEWEST_COLLECTED) or len(lines) > 1 or None in lines:
                continue
            first = min(self.statements.index(makers[x]) for x in items)
            origin = self.statements[first].site
            while first and self.same_round(self.statements[first - 1].site, origin):
                first -= 1
            self.statements.remove(statement)
            self.statements.insert(first, Statement([whole], ("{}",), Precedence.LITERAL, (), stays=True))
            for position, item in enumerate(items, 1):
                parts = (Operand(whole, Precedence.PREFIX), lua.Index(position, 0), " = ", *parts_of(item))
                filling = Statement([], parts, Precedence.ANY, statement.site, stays=True)
                self.statements.insert(self.statements.index(makers[item]) + 1, filling)

    def same_round(self, site: Site, origin: Site) -> bool:
        """Whether a statement just before a list's first item is part of the loop that makes them."""
        source = [visit.statement for visit in site]
        return site == origin or len({s.site for s in self.statements
                                      if [visit.statement for visit in s.site] == source}) > 1

    def joins(self, statement: Statement, wish: str | None, user: Statement) -> bool:
        """Whether a statement with one use goes into that."""
        if len(statement.parts) == 1 or statement.targets[0] and statement.targets[0].items:
            return True
        if self.call.assignments and not user.targets:  # it may read a state that has been assigned by then
            return False
        has_no_name = wish is None or not wish and not user.targets
        return has_no_name and statement.length() + user.length() <= LONGEST_EXPRESSION

    def inline(self) -> None:
        """Puts back together what was one expression in Python."""
        users, kept = self.users(), []
        for statement in self.statements:
            for k, target in enumerate(statement.targets):
                if target and users[target]:
                    self.wishes[target] = python_name(statement, k, users[target][-1].site)
            target = None if statement.stays else statement.targets[0]
            if not target or len(users[target]) != 1 or not self.joins(statement, self.wishes[target], *users[target]):
                kept.append(statement)
                continue
            user = users[target][0]
            user.absorb(target, statement)
            for x in statement.operands():
                users[x] = [user if each is statement else each for each in users[x]]
        self.statements = kept

    def name_targets(self) -> None:
        """A name passes to a new value once nothing needs the old one, as it does in Python."""
        remaining = collections.Counter(x for statement in self.statements for x in statement.operands())
        holders = {name: x for x, name in self.names.items()}
        for statement in self.statements:
            remaining.subtract(statement.operands())
            freed = [x for x in statement.operands() if not remaining[x] and isinstance(self.names.get(x), Name)]
            for target in filter(None, statement.targets):
                wish = self.wishes.get(target)
                like = next((x for x in freed if x.shape == target.shape and holders[self.names[x]] is x), None)
                is_in_list = any(isinstance(part, lua.Index) for part in statement.parts) and like
                taken = {*self.reserved, *(name for name, x in holders.items() if remaining[x])}
                name: str = self.names[like] if like and (not wish or is_in_list and wish not in holders) else (
                    lua.fresh(wish or target.hint, taken))
                if name not in holders and len(holders) >= MOST_LOCALS:
                    name = f"{SPARE}[{len(holders) - MOST_LOCALS + 1}]"
                self.names[target], holders[name] = name, target

    def token(self, part: Part) -> Line:
        if not isinstance(part, Operand):
            return (part,)
        if isinstance(part.value, Member) and part.value not in self.names:
            return path_line(self.owner, self.call.module, self.members.path_to(part.value, self.call.module) or ())
        return (self.names[part.value],)

    def function(self, parameters: Mapping[Value, str], as_given: bool = False) -> Function:
        """`parameters` has a wish for the name of each, or with `as_given` the Lua that reads it."""
        self.names[BATCH] = Name("batch")
        for value, wish in parameters.items():
            self.names.setdefault(value, wish if as_given else lua.fresh(wish, {*self.reserved, *self.names.values()}))
        self.collect_lists()
        self.inline()
        self.name_targets()
        lines = []
        if self.uses_batch and BATCH not in parameters:
            source = min(filter(batch_from, parameters), key=lambda x: len(batch_from(x) or ()))
            lines.append(Assignment((self.names[BATCH],), (self.names[source], *(batch_from(source) or ()))))
        if any(name.startswith(f"{SPARE}[") for name in self.names.values()):
            lines.append(Assignment((SPARE,), ("{}",)))
        for statement in self.statements:
            targets = [self.names[x] if x else Name("_") for x in statement.targets]
            while targets and targets[-1] == "_":
                targets.pop()
            lines.append(Assignment(tuple(targets), tuple(t for part in statement.parts for t in self.token(part))))
        names = [self.names[x] for x in parameters]
        return Function(names, blocks.rolled(lines, {*names, *self.reserved}), self.chain)


def printed(head: str, training: Function | None, evaluation: Function | None, tail: str = "end,") -> list[Line]:
    """A function for both modes. `head` ends where the parameters begin."""
    training, evaluation = training or evaluation, evaluation or training
    assert training and evaluation
    parameters, bodies = training.parameters, [training.body, evaluation.body]
    if parameters != evaluation.parameters:
        parameters, bodies = ["..."], [[Assignment(tuple(f.parameters) or (Name("_"),), ("...",)), *f.body]
                                       for f in (training, evaluation)]
    body = blocks.printed(blocks.shortened(blocks.merged(*bodies)), set(parameters))
    separator = ", " * (bool(parameters) and not head.endswith("("))
    return blocks.enclosed((f"{head}{separator}{', '.join(parameters)})",), body, tail)
