"""A torch.optim optimizer as nnc's, and the state that passes between the two."""
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from ..errors import Error
from ..model import Model
from . import lua
from .values import parts_of

KINDS = {torch.optim.SGD: "sgd", torch.optim.Adam: "adam", torch.optim.AdamW: "adamw", torch.optim.RMSprop: "rmsprop",
         torch.optim.Adagrad: "adagrad"}
CHOICES_OF_KERNEL = {"foreach", "fused", "capturable", "differentiable"}
MOMENTS = "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "square_avg", "grad_avg", "sum"


def plain(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    return value if isinstance(value, (bool, int)) or value is None else float(value)


def escaped(name: str) -> str:
    return re.sub(r"[][^$()%.*+?-]", r"%\g<0>", name)


def patterns_for(names: set[str], others: set[str]) -> list[str]:
    """A few Lua patterns that match the names and none of the others: starts and ends where those will do."""
    def candidates(name: str) -> Iterator[str]:
        for dot in (found.start() for found in re.finditer(r"\.", name)):
            yield from (f"^{escaped(name[:dot + 1])}", f"{escaped(name[dot:])}$")
        yield f"^{escaped(name)}$"
    barred = {pattern for name in others for pattern in candidates(name)}
    covers: dict[str, set[str]] = {}
    for name in sorted(names):
        for pattern in candidates(name):
            if pattern not in barred:
                covers.setdefault(pattern, set()).add(name)
    chosen, left = [], set(names)
    while left:
        chosen.append(max(covers, key=lambda pattern: (len(covers[pattern] & left), -len(pattern))))
        left -= covers[chosen[-1]]
    return chosen


@dataclasses.dataclass
class Group:
    given: dict[str, Any]  # PyTorch's, which a scheduler changes
    names: list[str]  # of its parameters, in nnc
    prefix: str  # of its settings


class Optimizer:
    """With `varies_momentum`, momentum is a setting like the rate, as OneCycleLR and CyclicLR need."""

    def __init__(self, optimizer: torch.optim.Optimizer, paths: Mapping[int, Sequence[str]],
                 varies_momentum: bool) -> None:
        self.optimizer, self.paths, self.varies_momentum = optimizer, paths, varies_momentum
        self.kind = kind_of(optimizer)
        self.groups: list[Group] = []
        for given in optimizer.param_groups:
            if stranger := [p for p in given["params"] if id(p) not in paths and p.numel()]:
                raise Error(f"the optimizer has a tensor of {list(stranger[0].shape)} that is not in the module; make "
                            "it a parameter of the module")
            if names := [min(paths[id(p)]) for p in given["params"] if p.numel()]:
                self.groups.append(Group(given, names, f"groups.{len(self.groups)}." * bool(self.groups)))
        self.fixed = [self.fixed_options(group.given) for group in self.groups]

    def parameters(self) -> Iterator[tuple[Group, str, torch.Tensor]]:
        for group in self.groups:
            for name, parameter in zip(group.names, (p for p in group.given["params"] if p.numel())):
                yield group, name, parameter

    def check_sparse(self, module: torch.nn.Module) -> None:
        """nnc leaves alone the rows that a step does not read, where PyTorch's momentum goes on moving them."""
        tables = {id(part.weight) for part in module.modules() if isinstance(part, torch.nn.Embedding) and part.sparse}
        for group, name, parameter in self.parameters():
            if id(parameter) in tables and group.given.get("momentum"):
                raise Error(f"nnc lacks momentum for an embedding with sparse=True, as {name} is")

    def settings(self) -> dict[str, float]:
        """As they are now."""
        found = {f"{group.prefix}lr": float(group.given["lr"]) for group in self.groups}
        for group in self.groups if self.varies_momentum else ():
            if "betas" in group.given or "momentum" in group.given:
                found[f"{group.prefix}momentum"] = float(group.given.get("betas", [group.given.get("momentum")])[0])
        return found

    def fixed_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that are compiled in. None stands for a momentum that is a setting."""
        options = {name: plain(given[name]) for name in self.optimizer.defaults
                   if name in given and name not in CHOICES_OF_KERNEL | {"lr"}}
        if self.varies_momentum and "betas" in options:
            options["betas"][0] = None
        elif self.varies_momentum and "momentum" in options:
            options["momentum"] = None
        return options

    def is_outdated(self) -> bool:
        now = [given for given in self.optimizer.param_groups if any(p.numel() for p in given["params"])]
        return (len(now) != len(self.groups) or any(given is not group.given for given, group in zip(now, self.groups))
                or [self.fixed_options(given) for given in now] != self.fixed)

    def option_lines(self, group: Group, inherited: Mapping[str, Any]) -> list[str]:
        settings, name = self.settings(), f"{group.prefix}momentum"
        setting = f"nnc.setting({lua.string(name)}, {settings.get(name)})"
        options = {"lr": settings[f"{group.prefix}lr"], **self.fixed_options(group.given)}
        texts = {name: lua.text(parts_of(value)) for name, value in options.items()}  # type: ignore[arg-type]
        return [f"{name} = {text.replace('nil', setting)}" for name, text in texts.items()
                if name == "lr" or "nil" in text or options[name] != inherited.get(name)]

    def lines(self) -> list[str]:
        """The field `optimizer` of the model."""
        first, *others = self.groups
        usual = {name: plain(value) for name, value in type_of(self.kind)([torch.zeros(1)]).defaults.items()}
        options = self.option_lines(first, usual)
        if not others:
            return [f"optimizer = nnc.optim.{self.kind} {{ {', '.join(options)} }},"]
        every = {name for names in self.paths.values() for name in names}
        lines = [f"optimizer = nnc.optim.{self.kind} {{", f"  {', '.join(options)},", "  groups = {"]
        for group in others:
            own = {name for p in group.given["params"] for name in self.paths.get(id(p), ())}
            patterns = [[lua.string(pattern)] for pattern in patterns_for(set(group.names), every - own)]
            match = lua.text(patterns[0] if len(patterns) == 1 else lua.table(patterns))
            lines.append(f"    {{ match = {match}, {', '.join(self.option_lines(group, self.fixed[0]))} }},")
        return [*lines, "  },", "},"]

    def moments(self, model: Model) -> Iterator[tuple[str, torch.Tensor, str, float]]:
        """Those that the model has: the name there, the parameter, the key in PyTorch, and what PyTorch adds."""
        for group, name, parameter in self.parameters():
            for key in MOMENTS:
                if (slot := f"optimizer.{name}.{key}") in model:
                    yield slot, parameter, key, group.given["initial_accumulator_value"] if key == "sum" else 0

    def send_state(self, model: Model) -> None:
        steps = {}
        for slot, parameter, key, offset in self.moments(model):
            state = self.optimizer.state.get(parameter, {})
            if state.get(key) is not None:
                model.write(slot, state[key].to_dense() - offset)
            steps[slot] = int(state.get("step", state.get(key) is not None))
        if len(set(steps.values())) > 1 and self.counts_steps():
            ahead, behind = max(steps, key=steps.__getitem__), min(steps, key=steps.__getitem__)
            raise Error(f"nnc keeps one count of steps for an optimizer, but {ahead} has had {steps[ahead]} and "
                        f"{behind} {steps[behind]}; start with a new optimizer")
        model.write("optimizer.step", max(steps.values(), default=0))

    def counts_steps(self) -> bool:
        return any("betas" in given or given.get("lr_decay") or given.get("dampening") for given in self.fixed)

    def fetch_state(self, model: Model) -> None:
        if not (step := int(model.read("optimizer.step"))):
            return
        for slot, parameter, key, offset in self.moments(model):
            state = self.optimizer.state[parameter]
            state[key] = torch.from_numpy(model.read(slot)) + offset
            if self.kind != "sgd":
                state["step"] = torch.tensor(float(step))


def type_of(kind: str) -> Any:
    return next(cls for cls, name in KINDS.items() if name == kind)


def kind_of(optimizer: object) -> str:
    if type(optimizer) not in KINDS:
        raise Error(f"nnc lacks the optimizer {type(optimizer).__name__}; it takes "
                    f"{', '.join(cls.__name__ for cls in KINDS)} from torch.optim")
    return KINDS[type(optimizer)]
