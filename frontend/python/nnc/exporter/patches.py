"""Stand-ins, while a module runs, for the few things that torch.export would refuse or silently get wrong."""
import builtins
import contextlib
import inspect
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
import torch.utils.checkpoint

from ..errors import Error
from .example import is_tensor
from .source import TORCH


class Context:
    """What an autograd.Function keeps between its two passes."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.needs_input_grad = tuple(is_tensor(x) and x.is_floating_point() for x in arguments)
        self.saved_tensors: tuple[torch.Tensor, ...] = ()

    def save_for_backward(self, *tensors: torch.Tensor) -> None:
        self.saved_tensors = tensors


def apply_function(function: Any, arguments: tuple[Any, ...], is_traced: bool) -> Any:
    """torch.export records an autograd.Function's forward alone. Where the backward only scales each element, as a
    straight-through estimator's does, a term that is 0 but has that slope restores it."""
    if function is torch.utils.checkpoint.CheckpointFunction:
        return arguments[0](*arguments[2:])
    context, detached = Context(arguments), [x.detach() if is_tensor(x) else x for x in arguments]
    if function.setup_context is torch.autograd.Function.setup_context:
        result = function.forward(context, *detached)
    else:
        result = function.forward(*detached)
        function.setup_context(context, detached, result)
    refusal = Error(f"{function.__name__} is an autograd.Function whose backward is not elementwise, and torch.export "
                    f"does not record it. Write it with tensor operations. It is in {inspect.getfile(function)}")
    if not is_tensor(result):
        raise refusal

    def backward(upstream: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        gradients = function.backward(context, upstream)
        pairs = zip(arguments, gradients if isinstance(gradients, tuple) else [gradients])
        return [(x, gradient) for x, gradient in pairs if gradient is not None]

    slopes = backward(torch.ones_like(result))
    if not is_traced:
        probe = torch.arange(result.numel(), dtype=result.dtype).sin().reshape(result.shape) * 100
        for (x, slope), (_, gradient) in zip(slopes, backward(probe.clone())):
            if x.shape != result.shape or not torch.allclose(gradient, slope * probe, rtol=1e-3, atol=1e-3):
                raise refusal
    for x, slope in slopes:
        result = result + slope * (x - x.detach())
    return result


@contextlib.contextmanager
def patched(is_traced: bool) -> Iterator[None]:
    length, fake = builtins.len, torch._subclasses.FakeTensor
    convert_mask = torch.nn.functional._canonical_mask

    def symbolic_length(thing: Any) -> Any:
        """len() makes an int of the batch size, which would fix it."""
        if type(thing) is fake and thing.dim() and not sys._getframe(1).f_code.co_filename.startswith(TORCH):
            return thing.shape[0]
        return length(thing)

    def is_causal(mask: Any, is_causal: bool | None = None, size: Any = None) -> bool:
        """nn.Transformer would look at the mask's values, only to choose a faster kernel."""
        return is_causal is True

    def canonical_mask(mask: Any, *others: Any, **options: Any) -> Any:
        """Attention converts a boolean mask itself, so the layers around it can pass that on."""
        is_early = sys._getframe(1).f_globals is vars(torch.nn.modules.transformer)
        return mask if is_early else convert_mask(mask, *others, **options)

    replacements = [
        (torch.nn.functional, "_canonical_mask", canonical_mask),
        (torch.autograd.Function, "apply", classmethod(lambda cls, *given: apply_function(cls, given, is_traced))),
        (torch.nn.modules.transformer, "_detect_is_causal_mask", is_causal),
        # That path gives zeros at padded positions, and only without gradients.
        (torch.backends.mha, "get_fastpath_enabled", lambda: False),
    ]
    if is_traced:
        replacements.append((builtins, "len", symbolic_length))
    with contextlib.ExitStack() as stack:
        for owner, name, replacement in replacements:
            stack.enter_context(mock.patch.object(owner, name, replacement))
        yield
