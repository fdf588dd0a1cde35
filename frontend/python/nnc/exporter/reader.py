"""Turns the graph of torch.export into a tree of calls, in which no value ever changes."""
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from . import idioms, layers, rules, values
from .capture import MARK, TENSOR, Capture, Enter, Leave
from .members import Members, path_line
from .operations import INVERSES, ON_SCALARS
from .slots import Missing, Slot, has_unknown_shape, shares_storage, slots_in
from .source import Site
from .values import Call, Lacking, Member, Precedence, Value, nnc

DEEPEST_DECOMPOSITION = 12  # some decompositions lead back to their own operator


class Decomposer(TorchDispatchMode):
    """Hands the reader the operations that PyTorch's own decomposition of an operator makes."""

    def __init__(self, reader: "Reader", slots: Sequence[Slot]) -> None:
        super().__init__()
        self.reader, self.slots = reader, {id(slot.fake): slot for slot in slots}

    def slots_of(self, tree: Any) -> Any:
        return pytree.tree_map_only(torch.Tensor, lambda fake: self.slots[id(fake)], tree)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if op.namespace == "prim" or not any(isinstance(leaf, torch.Tensor) for leaf in pytree.tree_leaves(result)):
            return result
        if op is torch.ops.aten.lift_fresh.default and id(args[0]) not in self.slots:
            self.slots[id(args[0])] = self.reader.placeholder("", args[0], args[0])
        made = self.reader.operate(op, self.slots_of(args), self.slots_of(kwargs or {}), result)
        self.slots.update({id(fake): slot for fake, slot in zip(pytree.tree_leaves(result), pytree.tree_leaves(made))})
        return result


class Reader:
    """`opened` holds the layers to translate operation by operation. `rates` carries each attention's dropout from the
    reader of training to that of evaluation, where Python has made it 0, so that both write the same line."""

    def __init__(self, members: Members, capture: Capture, in_training: bool, opened: set[torch.nn.Module],
                 rates: dict[Any, float]) -> None:
        self.members, self.capture, self.in_training, self.opened, self.rates = (
            members, capture, in_training, opened, rates)
        self.top = self.call = Call(members.root, None)
        self.outputs: dict[str, Value] = {}
        self.loss: Call | None = None
        self.site: Site = ()
        self.no_grad, self.depth = False, 0
        self.endings: list[Callable[[Leave, list[Slot]], None] | None] = []  # for each mark that is open
        self.changed_in_layer: list[Slot] | None = None  # None outside nnc's layers, whose insides are passed over
        self.held: dict[Slot, int] = {}  # the members' slots, each with the version that its member has
        self.fields: list[Value] = []
        self.read_program(capture.program)

    # The graph

    def read_program(self, program: Any) -> None:
        slots, root = [], self.members.root
        for spec, node in zip(program.graph_signature.input_specs, program.graph.nodes):
            if spec.target is None:
                self.fields.append(Value())
                slots.append(Slot(node.meta["val"], self.adopt(self.fields[-1], node.meta["val"])))
                continue
            tensor = (program.constants[spec.target] if spec.target in program.constants
                      else operator.attrgetter(spec.target.removeprefix("net."))(root))
            slots.append(self.placeholder(spec.target.removeprefix("net."), tensor, node.meta["val"]))
        self.read_graph(program.graph_module, slots)

    def placeholder(self, target: str, tensor: torch.Tensor, fake: Any) -> Slot:
        if target.endswith("num_batches_tracked"):
            return Slot(fake, Missing("nnc keeps no num_batches_tracked", ()))
        if not tensor.numel() or tensor.is_complex():
            return Slot(fake, Missing("nnc lacks complex numbers" if tensor.numel() else "nnc lacks empty tensors", ()))
        value = self.members.find(target, tensor)
        slot = Slot(fake, self.typed(value, tensor), value if isinstance(value, Member) else None)
        if slot.member:
            self.held[slot] = 0
        return slot

    @staticmethod
    def typed(value: Value, tensor: torch.Tensor) -> Value:
        """States and literals are f32."""
        return value if tensor.is_floating_point() else values.spliced(value.int())

    def read_graph(self, module: Any, inputs: Sequence[Any]) -> Any:
        known: dict[Any, Any] = dict(zip(module.graph.nodes, inputs))
        for node in module.graph.nodes:
            if node in known:
                continue
            args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), known.get)
            if node.op == "output":
                return args[0]
            if "site" in (notes := node.meta.get("custom", {})):
                self.site, self.no_grad = self.capture.sites[notes["site"]], notes["no_grad"]
            known[node] = (getattr(module, node.target) if node.op == "get_attr"
                           else self.read_node(node.target, args, kwargs, node.meta.get("val")))

    def read_node(self, op: Any, args: Any, kwargs: Any, result: Any) -> Any:
        if op is operator.getitem:
            return args[0][args[1]]
        if op is MARK:
            return self.read_mark(self.capture.events[args[0]], args[1])
        if op is torch.ops.higher_order.wrap_with_set_grad_enabled:
            return self.read_graph(args[1], args[2:])
        if op is torch.ops.higher_order.wrap_with_autocast and not (args[0] == "cpu" and args[2]):
            return self.read_graph(args[4], args[5:])
        if result is None or isinstance(result, (*rules.SYMBOLIC, int, float)) and not rules.depends_on_data(result):
            return result
        if isinstance(op, torch._ops.OpOverload):
            return self.operate(op, args, kwargs, result)
        operands = self.values_of(args)
        value = op(*pytree.tree_map(rules.size_of, operands)) if op in ON_SCALARS else Missing(
            f"nnc lacks {getattr(op, '__name__', op)}" + ", which is control flow" * hasattr(op, "namespace"), operands)
        return self.slots_for(result, value)

    # Values

    def adopt(self, value: Value, fake: Any = None) -> Value:
        """Makes steps of the current call of the value, and of whatever it needs that is in no call yet."""
        pending = [value]
        while pending:
            if needed := [x for x in pending[-1].operands() if x.call is None and values.is_step(x)]:
                pending += reversed(needed)
            elif (ready := pending.pop()).call is None and values.is_step(ready) and not ready.is_spliced:
                ready.call, ready.site = self.call, self.site
                self.call.steps.append(ready)
        return self.described(value, fake)

    @staticmethod
    def described(value: Value, fake: Any) -> Value:
        if fake is not None:
            value.shape, value.dtype = rules.form_of(fake) if not has_unknown_shape(fake) else ((), fake.dtype)
        return value

    def read(self, slot: Slot) -> Value:
        if slot.view and slot.version != slot.root().version:
            slot.value, slot.version = slot.view(), slot.root().version
        value = self.adopt(slot.value, slot.fake)
        return self.adopt(value.detach(), slot.fake) if self.no_grad and value.is_differentiable else value

    def values_of(self, tree: Any) -> Any:
        return pytree.tree_map_only(Slot, self.read, tree)

    def write(self, slot: Slot, value: Value) -> None:
        slot.value = self.adopt(value, slot.fake)
        if slot.base and slot.inverse:
            no_grad, self.no_grad = self.no_grad, False
            self.write(slot.base, slot.inverse(self.read(slot.base), value))
            self.no_grad = no_grad
        slot.version = slot.root().version + (not slot.base)

    def slots_for(self, result: Any, made: Any) -> Any:
        """Many pieces join a call only as they are used, since Lua has room for few variables."""
        if not isinstance(result, (list, tuple)):
            return Slot(result, self.adopt(made, result))
        made = made if isinstance(made, list) else [Missing(made.problem, made) for _ in result]
        if len(result) > idioms.MOST_RESULTS:
            return [Slot(fake, value) for fake, value in zip(result, made)]
        for place, value in enumerate(made):
            value.place = place
        return [self.slots_for(fake, value) for fake, value in zip(result, made)]

    # Operations

    def operate(self, op: Any, args: Any, kwargs: Any, result: Any) -> Any:
        first = args[0] if args and isinstance(args[0], Slot) else None
        arguments = rules.complete(op, args, kwargs)
        changed = next(iter(slots_in(arguments.get(rules.written_argument(op) or ""))), None)
        if self.changed_in_layer is not None:
            self.changed_in_layer += [changed] if changed else []
            made = [Missing("", ()) for _ in result] if isinstance(result, (list, tuple)) else Missing("", ())
        else:
            made = self.translate(op, arguments, result)
            if changed:
                self.write(changed, made)
        if changed:
            return changed
        slots = self.slots_for(result, made)
        for k, slot in enumerate(pytree.tree_leaves(slots)):
            if first and shares_storage(slot.fake, first.fake):
                self.link(slot, first, op, arguments, result, k)
        return slots

    def link(self, view: Slot, base: Slot, op: Any, arguments: dict[str, Any], result: Any, piece: int) -> None:
        """Has a view follow the changes of its base, and pass on its own."""
        def remake() -> Value:
            made = self.translate(op, arguments, result)
            return made[piece] if isinstance(made, list) else made

        def inverse(old: Value, new: Value) -> Value:
            _, *others = pytree.tree_map(rules.size_of, list(arguments.values()))
            if isinstance(result, (list, tuple)) and "dim" in arguments:
                return idioms.with_piece(old, new, arguments["dim"], rules.form_of(result), piece)
            if (name := rules.name_of(op)) in INVERSES:
                return INVERSES[name](old, new, *others)
            return Missing(f"nnc lacks changes in place to the result of {name}", new)
        view.base, view.view, view.inverse, view.version = base, remake, inverse, base.root().version

    def translate(self, op: Any, arguments: dict[str, Any], result: Any) -> Any:
        name, given = rules.name_of(op), self.values_of(arguments)
        if has_unknown_shape([slot.fake for slot in slots_in(arguments)]):
            return Missing("", given)
        if has_unknown_shape(result):
            return Missing(f"the shape of the result of {name} depends on the data. nnc fixes shapes when it compiles: "
                           "keep every element, and use torch.where or a weight of 0", given)
        try:
            if not (rule := rules.find(op)):
                return self.decompose(op, arguments) or Missing(f"nnc lacks the operation {name}", given)
            if "dropout_p" in given:
                given["dropout_p"] = self.dropout_rate(given["dropout_p"])
            made = rules.apply(rule, op, given, result, self.in_training)
        except Lacking as lack:
            return Missing(f"nnc lacks {name} {lack}", given)
        if isinstance(made, list):
            return [Missing(f"nnc lacks {name} {x}", given) if isinstance(x, Lacking) else x for x in made]
        return self.renamed(made) if made.dtype and (made.shape, made.dtype) != rules.form_of(result) else made

    @staticmethod
    def renamed(value: Value) -> Value:
        """The same in nnc, where PyTorch has another type for it."""
        return values.spliced(Value(values.parts_of(value, Precedence.PREFIX), hint=value.hint))

    def dropout_rate(self, rate: float) -> float:
        where = self.call.module, *(visit.line for visit in self.site[-1:])
        if self.in_training:
            self.rates[where] = rate
        elif rate:
            raise Lacking("with dropout in evaluation mode")
        return self.rates.get(where, 0.0)

    def decompose(self, op: Any, arguments: dict[str, Any]) -> Any:
        """The result by PyTorch's own decomposition, if nnc has every operation in that."""
        if rules.written_argument(op):
            op = getattr(getattr(torch.ops.aten, rules.name_of(op), None), op._overloadname, None)
        if not op or rules.written_argument(op) or not slots_in(arguments) or self.depth == DEEPEST_DECOMPOSITION:
            return None
        attempts = (self.attempt(decomposition, op, arguments)
                    for decomposition in (torch._decomp.decomposition_table.get(op), op.decompose) if decomposition)
        return next(filter(None, attempts), None)

    def attempt(self, decomposition: Callable[..., Any], op: Any, arguments: dict[str, Any]) -> Any:
        slots, fakes = slots_in(arguments), pytree.tree_map_only(Slot, lambda slot: slot.fake, arguments)
        positional = [fakes.pop(argument.name) for argument in op._schema.arguments if not argument.kwarg_only]
        decomposer, start = Decomposer(self, slots), len(self.call.steps)
        self.depth += 1
        try:
            with slots[0].fake.fake_mode, enable_python_dispatcher(), torch.no_grad(), decomposer:
                result = decomposition(*positional, **fakes)
            made = self.values_of(decomposer.slots_of(result))
        except Exception:  # a decomposition may refuse in any way, and the operator is then missing like any other
            return None
        finally:
            self.depth -= 1
        if result is NotImplemented or any(step.problem for step in self.call.steps[start:] if isinstance(step, Value)):
            return None
        return list(made) if isinstance(made, tuple) else made

    # Calls

    def read_mark(self, event: Enter | Leave, slots: list[Slot]) -> None:
        if isinstance(event, Leave):
            if ending := self.endings.pop():
                ending(event, slots)
            return
        self.no_grad, no_grad = False, self.no_grad
        module, path = event.module, self.members.descendants(self.call.module).get(event.module)
        if module is None:
            self.endings.append(self.begin_call(self.members.root, {}))
            self.loss = self.call
        elif self.changed_in_layer is not None or path is None:  # a module from elsewhere joins its caller's code
            self.endings.append(None)
        elif module not in self.opened and self.call is not self.top and layers.find(module):
            self.endings.append(self.begin_layer(event, module, path, slots, no_grad))
        else:
            self.endings.append(self.begin_call(module, dict(zip(self.values_of(slots), event.names))))

    def begin_layer(self, event: Enter, module: torch.nn.Module, path: tuple[str, ...], slots: list[Slot],
                    no_grad: bool) -> Callable[[Leave, list[Slot]], None]:
        given, site = self.values_of(slots), self.site
        rest: Iterator[Value] = iter(given)
        arguments = pytree.tree_map(lambda leaf: next(rest) if leaf is TENSOR else leaf, event.arguments)
        changed: list[Slot] = []
        self.changed_in_layer = changed

        def callee(*operands: Any, **options: Any) -> Value:
            line = path_line("net" if self.call is self.loss else "self", self.call.module, path)
            made = values.call(line, path[-1] if path and not path[-1].isdigit() else "x", *operands, **options)
            made.is_differentiable, made.callee = True, module
            return made

        def end(event: Leave, results: list[Slot]) -> None:
            self.changed_in_layer, self.site = None, site
            try:
                made = layers.translate_call(module, callee, arguments)
            except Lacking as lack:
                made = [lack] * len(results)
            for place, (slot, value) in enumerate(zip(results, made)):
                value = Missing(str(value), given, module) if isinstance(value, Lacking) else value
                value = value.detach() if no_grad else value
                value.place = place
                if slot in changed:
                    self.write(slot, value)
                slot.value, slot.version = self.adopt(value, slot.fake), slot.root().version
        return end

    def begin_call(self, module: torch.nn.Module, arguments: dict[Value, str]) -> Callable[[Leave, list[Slot]], None]:
        call = Call(module, self.call, self.site, arguments)
        self.call.steps.append(call)
        self.call = call

        def end(event: Leave, results: list[Slot]) -> None:
            self.no_grad = False
            is_outermost = call.parent is self.top
            for slot in results:
                value = self.read(slot)
                is_own = value.call and call in value.call.lineage() and value not in call.returned
                # Each output needs a value of its own, and a module that does nothing keeps its place in a Sequential.
                if is_outermost and not is_own or len(results) == 1 and value in arguments:
                    slot.value = value = self.adopt(values.alias(value), slot.fake)
                call.returned.append(value)
            if is_outermost and call is not self.loss:
                self.outputs = dict(zip(event.names, call.returned))
            self.store_changes()
            assert call.parent
            self.call = call.parent
        return end

    def store_changes(self) -> None:
        """Assigns the buffers that this call could name and has changed."""
        for slot, version in self.held.items():
            member = slot.member
            if not member or slot.version == version or not self.members.path_to(member, self.call.module):
                continue
            member.is_stored, self.held[slot] = True, slot.version
            assignment = (Missing("nnc lacks changes to a parameter in forward", ()) if member.is_parameter
                          else nnc.assign(member, self.read(slot)))
            self.call.assignments.append(self.adopt(assignment))
            slot.value = self.typed(member, member.tensor)
