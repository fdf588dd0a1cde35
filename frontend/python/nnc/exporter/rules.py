"""Finds an operator's rule in the table, and applies it."""
import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.utils import _pytree as pytree

from . import idioms
from .operations import OPERATIONS, PASSED_OVER, Rule
from .values import BATCH_SIZE, Lacking, Size, Value

SYMBOLIC = torch.SymInt, torch.SymFloat, torch.SymBool


def name_of(op: Any) -> str:
    """Without the marks of the in-place form."""
    space, _, name = op._schema.name.partition("::")
    if name.startswith("__"):
        name = name.replace("__i", "__", 1)
    elif name.endswith("_"):
        name = name[:-1]
    return name if space == "aten" else f"{space}.{name}"


def written_argument(op: Any) -> str | None:
    """The name of the one that it changes: the first of an in-place form, or `out`."""
    names = [argument.name for argument in op._schema.arguments if argument.alias_info and argument.alias_info.is_write]
    return names[0] if len(names) == 1 and torch.Tag.inplace_view not in op.tags else None


def find(op: Any) -> Rule | None:
    name = name_of(op)
    rule = OPERATIONS.get(f"{name}.{op._overloadname}") or OPERATIONS.get(name)
    if not rule and op.namespace == "prims" and torch.Tag.pointwise in tags_in_aten(name.removeprefix("prims.")):
        return OPERATIONS.get(name.removeprefix("prims."))
    return rule


def tags_in_aten(name: str) -> set[Any]:
    packet = getattr(torch.ops.aten, name, None)
    return {tag for overload in packet.overloads() for tag in getattr(packet, overload).tags} if packet else set()


def depends_on_data(number: Any) -> bool:
    return isinstance(number, SYMBOLIC) and bool(torch.fx.experimental.symbolic_shapes.free_unbacked_symbols(number))


def size_of(number: Any) -> Size:
    """Every size that torch.export left free is the batch's."""
    if not isinstance(number, SYMBOLIC):
        return number
    size = number.node.expr
    size = size.xreplace(dict.fromkeys(size.free_symbols, BATCH_SIZE))
    return int(size) if isinstance(size, sympy.Integer) else float(size) if size.is_number else size


def form_of(result: Any) -> Any:
    if isinstance(result, (list, tuple)):
        return [form_of(item) for item in result]
    if isinstance(result, torch.Tensor):
        return idioms.Form(tuple(map(size_of, result.shape)), result.dtype)
    return idioms.Form((), torch.float32 if isinstance(result, (float, torch.SymFloat)) else torch.int64)


def complete(op: Any, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """All the arguments, in order and by name."""
    given = {**{argument.name: value for argument, value in zip(op._schema.arguments, positional)}, **keywords}
    return {argument.name: given.get(argument.name, argument.default_value) for argument in op._schema.arguments}


@functools.cache
def parameters_of(rule: Rule) -> tuple[int | None, set[str]]:
    """How many arguments it takes by position, None for any number, and the names of the others."""
    parameters = inspect.signature(rule).parameters.values()
    count = sum(p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters)
    return (None if any(p.kind == p.VAR_POSITIONAL for p in parameters) else count,
            {p.name for p in parameters if p.kind == p.KEYWORD_ONLY})


def in_type_of(out: Any, arguments: dict[str, Any], op: Any) -> dict[str, Any]:
    """PyTorch gives a number that fills a tensor that tensor's type, and converts an operand to a `dtype` first."""
    arguments = dict(arguments)
    for argument in op._schema.arguments:
        value = arguments[argument.name]
        if isinstance(value, bool) and str(argument.type) in ("number", "Tensor"):
            arguments[argument.name] = int(value)
        if isinstance(value, float) and argument.name in ("value", "fill_value") and not idioms.is_float(out):
            arguments[argument.name] = int(value != 0 if out.dtype == torch.bool else value)
    if arguments.get("dtype") and isinstance(arguments.get("self"), Value) and "device" not in arguments:
        arguments["self"] = converted = idioms.cast(operand := arguments["self"], arguments["dtype"])
        if converted is not operand:
            converted.shape, converted.dtype = operand.shape, arguments["dtype"]
    return arguments


def apply(rule: Rule, op: Any, arguments: dict[str, Any], result: Any, in_training: bool) -> Any:
    """The Value of the result, or a list of them. `arguments` holds Values in place of tensors."""
    out = form_of(result)
    forms = pytree.tree_leaves(out, lambda form: isinstance(form, idioms.Form))
    if any(form.dtype.is_complex for form in forms):
        raise Lacking("with complex numbers")
    if sum(argument.is_out for argument in op._schema.arguments) > 1:
        raise Lacking("with out=")
    arguments = in_type_of(forms[0], pytree.tree_map(size_of, arguments), op)
    count, named = parameters_of(rule)
    declared = [argument for argument in op._schema.arguments if argument.name not in named and not argument.is_out]
    taken = [argument for argument in declared if not argument.kwarg_only and argument.name != "dtype"][:count]
    for argument in declared:
        value = arguments[argument.name]
        is_usual = value == argument.default_value if argument.has_default_value() else value is None or value is False
        if argument not in taken and argument.name not in PASSED_OVER and not is_usual:
            raise Lacking(f"with {argument.name}={'a tensor' if isinstance(value, Value) else repr(value)}")
    offered = arguments | {"out": out, "in_training": in_training}
    try:
        return rule(*(arguments[argument.name] for argument in taken),
                    **{name: offered[name] for name in named if name in offered})
    except (TypeError, AttributeError) as error:  # the rule is for another overload, or needs a size to be a number
        raise Lacking(f"in the form {op._schema}") from error
