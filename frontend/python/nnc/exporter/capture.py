"""Runs torch.export, with a mark in the graph wherever a module's call begins or ends."""
import contextlib
import dataclasses
import io
import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils import _pytree as pytree

from ..errors import Error
from . import source
from .example import Example, is_tensor, named_arguments, named_tensors
from .patches import patched

operators = torch.library.Library("nnc", "FRAGMENT")
operators.define("mark(int event, Tensor[] tensors) -> ()")
operators.impl("mark", lambda event, tensors: None, "CompositeExplicitAutograd")
MARK = torch.ops.nnc.mark.default
torch.fx.node.has_side_effect(MARK)

# torch.export cannot trace ATen's own, whose intermediates have shapes that depend on the lengths.
operators.define("ctc_loss(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank, "
                 "str reduction, bool zero_infinity) -> Tensor")
operators.impl("ctc_loss", lambda x, *others: x.new_empty(x.shape[1:2] if "none" in others[4:] else ()), "Meta")

TENSOR = object()  # stands among a call's arguments for the next of its mark's tensors


@dataclasses.dataclass
class Enter:
    module: torch.nn.Module | None  # None for the loss
    arguments: dict[str, Any]
    names: list[str]  # of the mark's tensors


@dataclasses.dataclass
class Leave:
    names: list[str]


@dataclasses.dataclass
class Capture:
    program: Any = None  # torch.export's
    events: list[Enter | Leave] = dataclasses.field(default_factory=list)
    sites: list[source.Site] = dataclasses.field(default_factory=list)  # a node's annotation "site" points here
    rebound: set[tuple[torch.nn.Module, str]] = dataclasses.field(default_factory=set)  # tensors in plain attributes

    def is_batch_free(self) -> bool:
        names = self.program.graph_signature.user_inputs
        sizes = [node.meta["val"].shape[0] for node in self.program.graph.nodes if node.name in names]
        return not any(isinstance(size, int) or size.node.expr.is_number for size in sizes)


def place(root: torch.nn.Module, module: torch.nn.Module | None, site: source.Site) -> str:
    """For messages: the module's path, and the line."""
    path = next((path for path, candidate in root.named_modules() if candidate is module), "")
    where = "the loss" if module is None else f"{path or 'the root'} ({type(module).__name__})"
    return f"in {where}, at {line}" if (line := source.describe(site)) else f"in {where}"


class Watcher(torch.overrides.TorchFunctionMode):
    """Annotates each operation with its site."""

    def __init__(self, capture: Capture, follower: source.Follower) -> None:
        super().__init__()
        self.capture, self.follower = capture, follower
        self.last_draw = None

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name in ("__get__", "__set__"):  # torch.export loses track of `.data`
            if function.__self__ is not torch.Tensor.data:
                return function(*args)
            function = torch.Tensor.detach if name == "__get__" else lambda x, new: x.detach().copy_(new)
        elif function is torch.nn.functional.ctc_loss:
            function, args = torch.ops.nnc.ctc_loss, [torch.as_tensor(given) for given in args]
        elif name == "register_hook":
            raise Error("nnc lacks hooks on gradients")
        elif name in ("lt", "__lt__") and args[0] is self.last_draw and isinstance(args[1], float) and args[1] <= 0:
            return False  # `if torch.rand([]) < layerdrop`, at a rate of 0
        self.capture.sites.append(self.follower.move_to(sys._getframe()))
        with torch.fx.traceback.annotate({"site": len(self.capture.sites) - 1, "no_grad": not torch.is_grad_enabled()}):
            result = function(*args, **(kwargs or {}))
        if name == "rand" and not result.dim():
            self.last_draw = result
        return result


class Step(torch.nn.Module):
    """What torch.export traces: the module, and then any loss."""

    def __init__(self, example: Example, capture: Capture, with_loss: bool) -> None:
        super().__init__()
        self.net = example.module
        self.run: Callable[..., None] = Marker(example, capture, with_loss).run  # a bound method is opaque to it

    def forward(self, *fields: torch.Tensor) -> tuple[()]:
        self.run(fields)
        return ()


class Marker:
    def __init__(self, example: Example, capture: Capture, with_loss: bool) -> None:
        self.example, self.capture, self.with_loss = example, capture, with_loss
        self.open_calls: list[tuple[torch.nn.Module | None, dict[str, Any]]] = []  # each with its tensors at the start

    def mark(self, event: Enter | Leave, tensors: Sequence[torch.Tensor]) -> None:
        self.capture.events.append(event)
        MARK(len(self.capture.events) - 1, list(tensors))

    def enter(self, module: torch.nn.Module, positional: Any, keywords: Any) -> None:
        arguments = named_arguments(module, positional, keywords, "x")
        named = [pair for stem, argument in arguments.items() for pair in named_tensors(argument, stem).items()]
        outline = {name: pytree.tree_map_only(torch.Tensor, lambda _: TENSOR, argument)
                   for name, argument in arguments.items()}
        self.mark(Enter(module, outline, [name for name, _ in named]), [tensor for _, tensor in named])
        self.open_calls.append((module, {**vars(module), **module._buffers}))

    def leave(self, module: torch.nn.Module, positional: Any, result: Any) -> None:
        for name, old in self.open_calls.pop()[1].items():
            new: Any = getattr(module, name, None) if is_tensor(old) else old
            if new is old:
                continue
            if name in module._buffers and is_tensor(new) and new.shape == old.shape:
                module._buffers[name] = old.copy_(new.detach())  # torch.export would drop the assignment
            else:
                self.capture.rebound.add((module, name))
        named = named_tensors(result, "output")
        self.mark(Leave(list(named)), list(named.values()))
        self.follower.finish_call()

    @contextlib.contextmanager
    def hooked(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for module in self.example.module.modules():
                stack.enter_context(module.register_forward_pre_hook(self.enter, prepend=True, with_kwargs=True))
                stack.enter_context(module.register_forward_hook(self.leave))
            yield

    def run(self, fields: Sequence[torch.Tensor]) -> None:
        example = self.example
        self.follower = follower = source.Follower(sys._getframe())
        try:
            with self.hooked(), patched(is_traced=True), Watcher(self.capture, follower):
                arguments, keywords, targets = example.arranged(fields)
                output = example.module(*arguments, **keywords)
                if self.with_loss:
                    self.open_calls.append((None, {}))
                    self.mark(Enter(None, {}, []), [])
                    self.mark(Leave(["loss"]), [example.apply_loss(output, targets)])
        except Exception as error:
            where = place(example.module, self.open_calls[-1][0] if self.open_calls else example.module, follower.site)
            raise Error(f"{explain(error)}\n  {where}") from error


def explain(error: Exception) -> str:
    if isinstance(error, GuardOnDataDependentSymNode):
        return ("the control flow, or a shape, depends on the data. nnc fixes both when it compiles: compute every "
                "case, and choose with torch.where")
    if isinstance(error, Error):
        return str(error)
    return f"torch.export cannot trace the module: {type(error).__name__}: {str(error).partition(chr(10))[0]}"


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """torch.export prints its unfinished graph when it fails, and warns of things that are dealt with here."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


def capture(example: Example, fields: Sequence[torch.Tensor], training: bool, with_loss: bool) -> Capture:
    made = Capture()
    free = tuple({0: torch.export.Dim.AUTO} if example.has_rows else None for _ in fields)
    try:
        with example.mode(training), quiet(), torch.enable_grad(), torch.fx.traceback.preserve_node_meta():
            made.program = torch.export.export(Step(example, made, with_loss), tuple(fields), dynamic_shapes=(free,),
                                               strict=False)
    except Error:
        raise
    except Exception as error:
        raise Error(explain(error)) from error
    return made
