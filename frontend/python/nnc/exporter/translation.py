"""A module, and any loss, as Lua."""
import collections
import contextlib
import dataclasses
import threading
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import torch

from ..errors import Error
from . import blocks, functions, lua
from .capture import Capture, Enter, capture, place
from .example import Example, unique
from .flow import Flow
from .functions import Body, Function, Writer
from .members import Members
from .reader import Reader
from .slots import Missing
from .tree import Tree
from .values import Call, Member, Value, parts_of
from .verify import Rehearsal, rehearse

MOST_PLACES = 3  # that an error lists for one problem
TRACING = threading.Lock()  # the patches, and those of torch.export, are the whole process's


@dataclasses.dataclass
class Mode:
    """The code for training, or for evaluation."""
    capture: Capture
    reader: Reader
    flow: Flow


def check_module(module: torch.nn.Module) -> None:
    for path, part in module.named_modules():
        if isinstance(part, torch.jit.ScriptModule):
            raise Error(f"{path or 'the module'} is TorchScript; give nnc the Python module that it was made from")
        if part._backward_hooks or part._backward_pre_hooks or any(p._backward_hooks for p in part.parameters(False)):
            raise Error(f"nnc lacks hooks on gradients, and {path or 'the module'} has one")
        if isinstance(part, torch.nn.modules.batchnorm._BatchNorm) and part.momentum is None:
            raise Error(f"nnc lacks {type(part).__name__} with momentum=None, which {path or 'the module'} has")
    for name, parameter in module.named_parameters():
        if not parameter.is_cpu or parameter.dtype != torch.float32:
            raise Error(f"{name} is {parameter.dtype} on {parameter.device}, and nnc takes float32 on the CPU: call "
                        "module.float() and module.cpu() first")


class Translation:
    def __init__(self, example: Example) -> None:
        check_module(example.module)
        self.example = example
        with TRACING:
            self.rehearsal, captures = self.trace()
        self.members = Members(example.module)
        self.opened: set[torch.nn.Module] = set()
        with example.mode(training=True):
            self.resting = {module for module in example.module.modules() if not module.training}
            self.modes = self.read(captures)
        self.report_problems()
        self.is_batch_free = example.has_rows and all(each.is_batch_free() for each in captures)
        if not self.is_batch_free:
            cause = "the module fixes its size" if example.has_rows else "the tensors share no first axis"
            warnings.warn(f"nnc: the batch is not free, since {cause}: each shape needs its own export", stacklevel=3)
        self.writers = [Writer(mode.flow) for mode in self.modes]
        self.losses = [self.write(mode.reader, writer) for mode, writer in zip(self.modes, self.writers)]

    def trace(self) -> tuple[Rehearsal, list[Capture]]:
        """torch.export takes a size of 1 to be fixed, so one row is doubled if the module allows that."""
        fields = list(self.example.fields.values())
        if self.example.has_rows and self.example.rows == 1:
            with contextlib.suppress(Error):
                rehearsal, captures = self.trace_on([torch.cat([field, field]) for field in fields])
                if all(each.is_batch_free() for each in captures):
                    return rehearsal, captures
        return self.trace_on(fields)

    def trace_on(self, fields: Sequence[torch.Tensor]) -> tuple[Rehearsal, list[Capture]]:
        rehearsal = rehearse(self.example, fields)
        return rehearsal, [capture(self.example, fields, training, rehearsal.runs[training].loss is not None)
                           for training in (True, False)]

    def read(self, captures: Sequence[Capture]) -> list[Mode]:
        """Reads again for as long as layers turn out to be used in ways that nnc's own do not allow."""
        while True:
            modes: list[Mode] = []
            rates: dict[Any, float] = {}
            for each, training in zip(captures, (True, False)):
                reader = Reader(self.members, each, training, self.opened, rates)
                if not reader.outputs:
                    raise Error("expected the module to return a tensor, or tuples, lists and dicts of them")
                results = [*reader.outputs.values(), *(reader.loss.returned if reader.loss else ())]
                modes.append(Mode(each, reader, Flow(self.members, reader.top, results)))
            misfits = {x.layer for mode in modes for x in mode.flow.live if isinstance(x, Missing) and x.layer}
            if not misfits:
                self.members.keep_used({x for mode in modes for x in mode.flow.live})
                return modes
            self.opened |= misfits

    def report_problems(self) -> None:
        root = self.example.module
        places: dict[str, dict[str, None]] = collections.defaultdict(dict)
        for mode in self.modes:
            for x in reversed(mode.flow.live):
                if x.problem and x.call:
                    places[x.problem][place(root, None if x.call is mode.reader.loss else x.call.module, x.site)] = None
                for owner, name in mode.capture.rebound.intersection(x.owners) if isinstance(x, Member) else ():
                    problem = f"forward both reads and replaces the attribute {name!r}; make it a buffer of one shape"
                    places[problem][place(root, owner, ())] = None
        lines = []
        for problem, found in places.items():
            lines += [problem, *(f"  {where}" for where in list(found)[:MOST_PLACES])]
            lines += [f"  and in {len(found) - MOST_PLACES} more places"] * (len(found) > MOST_PLACES)
        if lines:
            raise Error("\n".join([f"cannot export {type(root).__name__}:", *lines]))

    def write(self, reader: Reader, writer: Writer) -> Function | None:
        """Writes the net's own function, and returns that of the loss."""
        example, call = self.example, next(step for step in reader.top.steps if isinstance(step, Call))
        taken = {*example.module.state_dict(), "lr", "momentum", *["loss"] * bool(reader.loss)}
        outputs: dict[str, Value] = {}
        extras = [(x.hint, x) for x in writer.flow.outputs[call] if x not in call.returned]  # that only the loss reads
        for name, value in *reader.outputs.items(), *extras:
            outputs[unique(name, taken | set(outputs))] = value
        is_plain = list(outputs) == ["output"]
        inputs = dict(zip(reader.fields, example.input_names))
        body = Body(writer, call, "self", [*outputs.values()], parts_of(outputs["output"] if is_plain else outputs))
        function = body.function(inputs)
        if example.has_rows and not self.is_batch_free:
            rows = example.rows
            check = f'assert({function.parameters[0]}.shape[1] == {rows}, "this net takes only {rows} rows")'
            function.body.insert(0, blocks.Assignment((), (check,)))
            function.chain = [None]
        writer.functions[call.module] = {"": function, **writer.functions[call.module]}
        self.rehearsal.rename(reader.in_training, [*outputs])
        if not reader.loss:
            return None
        given = {value: "out" + ("" if is_plain else lua.field(name)) for name, value in outputs.items()}
        given |= {value: "b" + lua.field(name) + ":select(1, 1)" * (not example.has_rows)
                  for value, name in zip(reader.fields, example.fields)}
        loss = Body(writer, reader.loss, "net", reader.loss.returned, parts_of(reader.loss.returned[0]))
        return dataclasses.replace(loss.function(given, as_given=True), parameters=["out", "b"])

    def loss_lines(self) -> list[str]:
        """Where PyTorch's loss takes only what the module returns in training, `eval` gives 0."""
        training, evaluation = self.losses
        evaluation = evaluation or Function(["out", "b"], [blocks.Assignment((), ("return 0",))], [None])
        return [lua.text(line) for line in functions.printed("loss = function(", training, evaluation)]

    def net_lines(self, trained: Collection[torch.Tensor] | None = None) -> list[str]:
        """If `trained` is given, all other parameters are frozen too."""
        chosen = None if trained is None else set(map(id, trained))
        frozen = {member for module, held in self.members.held.items() for name, member in held.items()
                  if name == "running_mean" and module in self.resting or member.is_parameter and not (
                      member.tensor.requires_grad and (chosen is None or id(member.tensor) in chosen))}
        modes = [{module: [*known.values()] for module, known in writer.functions.items()} for writer in self.writers]
        with self.example.mode(training=True):
            return Tree(self.members, modes, self.resting, self.opened).script(frozen)

    def batch_norms(self) -> list[torch.nn.Module]:
        """Those that count batches in training, each as often as a step calls it."""
        return [event.module for event in self.modes[0].capture.events
                if isinstance(event, Enter) and event.module is not None and event.module not in self.resting
                and event.module._buffers.get("num_batches_tracked") is not None]

    def weights(self) -> dict[str, torch.Tensor]:
        """Each stored tensor, under the first of its names in nnc's order. A module may have replaced a buffer."""
        return {min(map(".".join, paths)): member.current() for member, paths in self.members.paths().items()}
