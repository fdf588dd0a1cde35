"""PyTorch's tensors, which can change and share storage, as holders of values, which cannot."""
import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from . import rules
from .values import Member, Operand, Precedence, Value


@dataclasses.dataclass(eq=False)
class Slot:
    """A tensor of PyTorch's, which holds a new value after each change in place."""
    fake: Any
    value: Value
    member: Member | None = None
    base: "Slot | None" = None  # of a view
    view: Callable[[], Value] | None = None  # makes the value again from the base's
    inverse: Callable[[Value, Value], Value] | None = None  # gives the base's value, from its old one and the view's
    version: int = 0  # counts the changes of the storage that `value` has seen

    def root(self) -> "Slot":
        return self.base.root() if self.base else self


class Missing(Value):
    """What nnc cannot compute. That matters only if it is used."""

    def __init__(self, problem: str, operands: Any, module: torch.nn.Module | None = None) -> None:
        leaves = pytree.tree_leaves(operands)
        super().__init__(tuple(Operand(leaf, Precedence.ANY) for leaf in leaves if isinstance(leaf, Value)))
        self.problem = problem  # empty if the cause lies in an operand
        self.layer = module  # whose own operations may do better


def slots_in(tree: Any) -> list[Slot]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Slot)]


def shares_storage(a: Any, b: Any) -> bool:
    return (isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor) and a.layout == b.layout == torch.strided
            and a.untyped_storage()._cdata == b.untyped_storage()._cdata)


def has_unknown_shape(fakes: Any) -> bool:
    return any(rules.depends_on_data(size) for fake in pytree.tree_leaves(fakes) for size in getattr(fake, "shape", ()))
