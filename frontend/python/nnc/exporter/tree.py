"""Writes the tree of modules. Modules that differ only in their numbers share a constructor."""
import collections
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence

from torch import nn

from . import blocks, functions, layers, lua
from .blocks import Assignment
from .functions import Function
from .lua import Line, Name, Number
from .members import Members, Path, literal, path_line
from .values import Member, Value

CONTAINERS = nn.ModuleList, nn.ModuleDict, nn.ParameterList, nn.ParameterDict
MOST_INLINE = 2  # members of a Sequential that is itself in a list, and has no constructor
MOST_CONSTRUCTORS = 190  # that are local; Lua allows a file 200
USUAL_DEVIATION = 0.02  # of the first values of a matrix that no layer holds

Modes = Sequence[Mapping[nn.Module, Sequence[Function]]]


def spelled(value: Value) -> Line:
    """An expression that uses no variable."""
    return tuple(token for part in value.parts for token in (
        spelled(part.value) if isinstance(part, tuple) else [part]))


def member_line(name: str, member: Member) -> Line:
    """The weights replace the first values, which serve only to train from nothing."""
    if not member.is_stored:
        return spelled(literal(member.tensor) or Value())
    sizes = lua.joined([Number(size)] for size in member.tensor.shape)
    made = ("nnc.param(" if member.is_parameter else "nnc.state(", *sizes, ")")
    if member.is_parameter and member.tensor.squeeze().dim() > 1:
        return ("nnc.init.normal(", *made, f", 0, {USUAL_DEVIATION})")
    return ("nnc.init.ones(", *made, ")") if re.search("weight|gamma|scale|var$|std$", name) else made


def is_list(names: Sequence[str]) -> bool:
    return [lua.position(name) for name in names] == list(range(1, len(names) + 1))


def children_of(module: nn.Module) -> dict[str, nn.Module]:
    return {name: child for name, child in module._modules.items() if child is not None}


class Tree:
    def __init__(self, members: Members, modes: Modes, resting: set[nn.Module], opened: set[nn.Module]) -> None:
        self.members, self.modes, self.resting, self.opened = members, modes, resting, opened
        self.calls: dict[nn.Module, Line] = {}  # of the modules that have constructors
        self.definitions: list[Line] = []
        self.names: set[str] = set()
        levels: dict[int, dict[nn.Module, str]] = collections.defaultdict(dict)
        self.find_constructors(members.root, "Net", levels, in_list=False)
        for height in sorted(levels):
            self.define_all(levels[height])

    def is_layer(self, module: nn.Module) -> bool:
        return module not in self.opened and not self.variants(module) and layers.find(module) is not None

    def variants(self, module: nn.Module) -> list[tuple[Function | None, ...]]:
        """Its functions, each in both modes."""
        lists = [mode.get(module, ()) for mode in self.modes]
        return [tuple(each[k] if k < len(each) else None for each in lists) for k in range(max(map(len, lists)))]

    def is_sequential(self, module: nn.Module) -> bool:
        children = children_of(module)
        return (isinstance(module, nn.Sequential) and is_list([*children]) and not self.members.held[module]
                and not any(isinstance(child, CONTAINERS) for child in children.values())
                and all(f.chain == [*children.values()] for variant in self.variants(module) for f in variant if f)
                and len(self.variants(module)) <= 1)

    def is_table(self, module: nn.Module) -> bool:
        return isinstance(module, CONTAINERS) and not self.variants(module)

    def find_constructors(self, module: nn.Module, label: str, levels: dict[int, dict[nn.Module, str]],
                          in_list: bool) -> int:
        """Notes each module that needs one, with a name for it, under its height in the tree. Returns that."""
        if self.is_layer(module):
            return 0
        heights = [self.find_constructors(child, label if name.isdigit() else name, levels, name.isdigit())
                   for name, child in children_of(module).items()]
        height, kind = max(heights, default=0) + 1, type(module)
        is_plain = self.is_table(module) or kind is nn.Sequential and self.is_sequential(module)
        if module is self.members.root or not is_plain or in_list and len(heights) > MOST_INLINE and (
                kind is nn.Sequential):
            label = "Net" if module is self.members.root else label.title().replace("_", "") + "Block" * in_list
            levels[height].setdefault(module, label if kind is nn.Sequential else kind.__name__)
        return height

    def expression(self, module: nn.Module, name: str, preamble: list[Line] | None) -> Line:
        """`preamble` takes the lines that fill lists in loops, where there is a place for such."""
        if module in self.calls:
            return self.calls[module]
        if self.is_layer(module):
            return layers.construct(module, module in self.resting)
        start = ("nn.Sequential",) if isinstance(module, nn.Sequential) else ()
        items = self.items(module, preamble)
        if preamble is None or not is_list([*items]):
            return (*start, " " * bool(start), *lua.table(self.keyed(items)))
        variable = lua.fresh(name, {*self.names, *(token for line in preamble for token in line)})
        filling = blocks.rolled([Assignment((), (variable, lua.Index(k, 0), " = ", *item))
                                 for k, item in enumerate(items.values(), 1)], set())
        leading = next((k for k, item in enumerate(filling) if isinstance(item, blocks.Block)), None)
        if leading is None:
            return (*start, " " * bool(start), *lua.table(items.values()))
        preamble.append(("local ", variable, " = ", *lua.table([*items.values()][:leading])))
        preamble += blocks.printed(filling[leading:], set())
        return (*start, "(", variable, ")") if start else (variable,)

    def items(self, module: nn.Module, preamble: list[Line] | None) -> dict[str, Line]:
        items = {name: member_line(name, member) for name, member in self.members.held[module].items()}
        for name, child in children_of(module).items():
            if name.isdigit() or self.is_needed(child):
                items[name] = self.expression(child, name, None if name.isdigit() else preamble)
        return items

    def is_needed(self, module: nn.Module) -> bool:
        return any(self.members.held[part] or self.variants(part) or part in self.members.called
                   for part in module.modules())

    @staticmethod
    def keyed(items: Mapping[str, Line]) -> Iterator[Line]:
        in_order = is_list([*items])
        for name, item in items.items():
            position = lua.position(name)
            yield item if in_order else (f"[{position}]" if position else lua.key(name), " = ", *item)

    def body(self, module: nn.Module) -> list[Line]:
        preamble: list[Line] = []
        if self.is_sequential(module):
            made = self.expression(module, "layers", preamble)
            return [*preamble, ("return ", *made)]
        fields = [(*item, ",") for item in self.keyed(self.items(module, preamble))]
        for k, (training, evaluation) in enumerate(self.variants(module)):
            fields += functions.printed(f"{functions.method_name(k)} = function(self", training, evaluation)
        return [*preamble, *([("return nn.Module {",), *blocks.indented(fields), ("}",)] if fields
                             else [("return nn.Module {}",)])]

    def define_all(self, labels: Mapping[nn.Module, str]) -> None:
        families: dict[tuple[str, str], dict[nn.Module, list[Line]]] = collections.defaultdict(dict)
        for module, label in labels.items():
            body = self.body(module)
            outline = "\n".join(lua.text(lua.with_numbers(line, lambda number: "#")) for line in body)
            families[label, outline][module] = body
        for (label, _), bodies in families.items():
            self.define(label, bodies)

    def define(self, label: str, bodies: Mapping[nn.Module, list[Line]]) -> None:
        """A number that differs between the modules is a parameter, and those that differ alike are the same one."""
        model = next(iter(bodies.values()))
        columns = list(zip(*([number for line in body for number in lua.numbers(line)] for body in bodies.values())))
        taken = set(re.findall(r"(?<![.:\w])[A-Za-z_]\w*\b(?! = [^\n]*[,}]$)", "\n".join(map(lua.text, model)), re.M))
        taken |= {token for line in model for token in line if isinstance(token, Name)}
        parameters: dict[tuple[str, ...], Number] = {}
        for column in columns:
            if len(set(values := tuple(map(str, column)))) > 1 and values not in parameters:
                name = lua.fresh(attribute_with([*bodies], values) or column[0].hint, taken)
                parameters[values] = Number(0, name)
                taken.add(name)
        rest = iter(columns)

        def replace(number: Number) -> lua.Token:
            return parameters[values].hint if (values := tuple(map(str, next(rest)))) in parameters else number
        name = lua.fresh(label, self.names)
        self.names.add(name)
        head = f"{'local ' * (len(self.names) <= MOST_CONSTRUCTORS)}function {name}("
        self.definitions += [(), *blocks.enclosed((head + ", ".join(p.hint for p in parameters.values()) + ")",),
                                                  [lua.with_numbers(line, replace) for line in model])]
        first = {tuple(map(str, column)): column for column in columns}
        for k, module in enumerate(bodies):
            arguments = ([Number(first[values][k].value, p.hint)] for values, p in parameters.items())
            self.calls[module] = (name, "(", *lua.joined(arguments), ")")

    def ties(self) -> Iterator[Line]:
        for first, *others in self.members.paths().values():
            for path in others:
                yield (*path_line("net", None, path), " = ", *path_line("net", None, first))

    def freezes(self, module: nn.Module, path: Path, frozen: set[Member]) -> Iterator[Line]:
        """A batch norm's `running_mean` is among the frozen if its statistics are."""
        below = [member for part in module.modules() for name, member in self.members.held[part].items()
                 if member.is_parameter or name == "running_mean"]
        parameters = [member for member in below if member.is_parameter]
        here = path_line("net", None, path)
        if frozen.isdisjoint(below):
            return
        if frozen.issuperset(below) and not self.is_table(module):
            yield (*here, ":freeze()")
        elif frozen.intersection(below) == set(parameters) and len(parameters) > 2 and not self.is_table(module):
            yield ("for _, parameter in ipairs((", *here, ":parameters())) do parameter:freeze() end")
        else:
            for name, member in self.members.held[module].items():
                if member in frozen:
                    yield (*path_line("net", None, (*path, name)), ":freeze()")
            for name, child in children_of(module).items():
                yield from self.freezes(child, (*path, name), frozen)

    def script(self, frozen: set[Member]) -> list[str]:
        root = self.members.root
        changes = [*self.ties(), *self.freezes(root, (), frozen)]
        ending = ([("local net = ", *self.calls[root]), *changes, ("return net",)] if changes
                  else [("return ", *self.calls[root])])
        return ['local nnc = require "nnc"', "local nn = nnc.nn", *map(lua.text, [*self.definitions, (), *ending])]


def attribute_with(modules: Sequence[nn.Module], values: Sequence[str]) -> str | None:
    """The attribute that has these values in these modules, by preference an argument of their constructor."""
    names = [name for name in vars(modules[0])
             if all(str(vars(module).get(name)) == value for module, value in zip(modules, values))]
    declared = inspect.signature(type(modules[0]).__init__).parameters
    return min(names, key=lambda name: name not in declared, default=None)
