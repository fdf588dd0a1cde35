"""The user's module and loss, and the tensors that show their shapes."""
import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from ..errors import Error


def is_tensor(thing: object) -> bool:
    return isinstance(thing, torch.Tensor)


def named_tensors(tree: Any, stem: str) -> dict[str, torch.Tensor]:
    """The tensors in nested containers: `stem` itself, `stem0` for a tuple's first, and a dict's by their keys."""
    found: dict[str, torch.Tensor] = {}
    for path, leaf in pytree.tree_flatten_with_path(tree)[0]:
        name = stem
        for depth, step in enumerate(path):
            label = str(getattr(step, "idx", getattr(step, "key", getattr(step, "name", ""))))
            name = name + "_" * (depth > 0) + label if label.isdigit() else f"{name}_{label}" if depth else label
        if is_tensor(leaf):
            found[unique(name, found)] = leaf
    return found


def unique(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


def named_arguments(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any], stem: str) -> dict[str, Any]:
    """A call's arguments in order, as the function names them. Those that it does not name follow the stem."""
    try:
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    spare = len(arguments) - len(names)
    names += [stem] if spare == 1 and stem not in names else [f"{stem}{k}" for k in range(spare)]
    return {**dict(zip(names, arguments)), **keywords}


def as_call(inputs: Any, targets: Any) -> tuple[tuple[Any, ...], dict[str, Any], tuple[Any, ...]]:
    """The module's positional arguments, its keywords, and the loss's arguments after the first."""
    def as_tuple(given: Any) -> tuple[Any, ...]:
        return tuple(given) if isinstance(given, (tuple, list)) else () if given is None else (given,)
    if isinstance(inputs, Mapping):
        return (), dict(sorted(inputs.items())), as_tuple(targets)
    return as_tuple(inputs), {}, as_tuple(targets)


class Example:
    """`fields` holds the tensors under the names that the script gives them: the inputs, and then the targets."""

    def __init__(self, module: torch.nn.Module, inputs: Any, loss: Callable[..., Any] | None = None,
                 targets: Any = ()) -> None:
        if not isinstance(module, torch.nn.Module):
            raise Error(f"expected a torch.nn.Module, found {type(module).__name__}")
        self.module, self.loss = module, loss
        arguments, keywords, targets = as_call(inputs, targets)
        self._leaves, self._layout = pytree.tree_flatten((arguments, keywords, targets))
        self.is_flat = not keywords and all(map(is_tensor, arguments + targets))
        self.fields: dict[str, torch.Tensor] = {}
        self.input_names = self._add_fields(named_arguments(module, arguments, keywords, "input"))
        _, *named_targets = named_arguments(loss, (None, *targets), {}, "target").items()
        self.target_names = self._add_fields(dict(named_targets))
        if not self.input_names:
            raise Error(f"expected the example's inputs to be a tuple of tensors, found {inputs!r:.80}")
        lengths = {len(tensor) if tensor.dim() else 0 for tensor in self.fields.values()}
        # Fields that share no first axis are together one row.
        self.has_rows = len(lengths) == 1 and 0 not in lengths
        self.rows = lengths.pop() if self.has_rows else 1

    def _add_fields(self, arguments: Mapping[str, Any]) -> list[str]:
        taken = {"lr", "momentum", *self.module.state_dict()}
        before = len(self.fields)
        for stem, argument in arguments.items():
            for name, tensor in named_tensors(argument, stem).items():
                if tensor.is_complex() or tensor.layout != torch.strided or not tensor.is_cpu or not tensor.numel():
                    raise Error(f"{name}: expected a dense, real tensor on the CPU that is not empty, found "
                                f"{tensor.dtype} {list(tensor.shape)}, {tensor.layout}, on {tensor.device}")
                copy = tensor.detach().clone(memory_format=torch.contiguous_format)
                self.fields[unique(name, taken | set(self.fields))] = copy
        return list(self.fields)[before:]

    def arranged(self, tensors: Sequence[torch.Tensor]) -> Any:
        """The module's arguments, its keywords and the targets, with these tensors in place of the fields."""
        rest = iter(tensors)
        return pytree.tree_unflatten([next(rest) if is_tensor(leaf) else leaf for leaf in self._leaves], self._layout)

    def fields_of(self, inputs: Any, targets: Any) -> dict[str, Any]:
        """Another batch by the names of the fields. All that is not a tensor in the example must be the same."""
        leaves, layout = pytree.tree_flatten(as_call(inputs, targets))
        if layout != self._layout:
            raise Error(f"expected inputs and targets like the example's: {', '.join(self.fields)}")
        for given, known in zip(leaves, self._leaves):
            if not is_tensor(known) and (is_tensor(given) or given != known):
                raise Error(f"expected {known!r}, which the example has and the export built in, found {given!r:.80}")
        tensors = (given for given, known in zip(leaves, self._leaves) if is_tensor(known))
        return dict(zip(self.fields, tensors))

    def apply_loss(self, output: Any, targets: Sequence[Any]) -> torch.Tensor:
        assert self.loss
        loss = self.loss(output, *targets)
        if not is_tensor(loss) or loss.numel() != 1:
            found = list(loss.shape) if is_tensor(loss) else type(loss).__name__
            raise Error(f"expected the loss to return a scalar tensor, found {found}")
        return loss

    @contextlib.contextmanager
    def mode(self, training: bool) -> Iterator[None]:
        """Parts of a module in training that the user has put in evaluation mode stay so. With a loss, so does the
        whole, as in PyTorch's own training loop."""
        before = {module: module.training for module in self.module.modules()}
        try:
            if not training or not (self.module.training or self.loss):
                self.module.train(training)
            yield
        finally:
            for module, flag in before.items():
                module.training = flag
