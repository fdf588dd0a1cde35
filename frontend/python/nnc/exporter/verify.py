"""Runs the example in PyTorch and in nnc, and compares the two."""
import contextlib
import dataclasses
import random
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ..errors import Error
from ..model import Model
from ..tensors import Array, as_array
from .example import Example, named_tensors
from .patches import patched

TOLERANCE = 1e-3  # of an output's largest element
NUDGE = 1e-6  # a few roundings of an f32
NUDGES_ALLOWED = 30  # where rounding is magnified, the difference may be this many times a nudge's effect


@dataclasses.dataclass
class Run:
    outputs: dict[str, torch.Tensor]
    loss: torch.Tensor | None
    is_random: bool

    def results(self) -> dict[str, Array]:
        loss = {} if self.loss is None else {"loss": self.loss.reshape(())}
        return {name: as_array(tensor, name).astype(np.float64) for name, tensor in (self.outputs | loss).items()}


@contextlib.contextmanager
def undone(module: torch.nn.Module, seed: int) -> Iterator[None]:
    """Leaves the buffers and PyTorch's random numbers as they were."""
    buffers = [(part, name, buffer, buffer.clone()) for part in module.modules()
               for name, buffer in part._buffers.items() if not (buffer is None or torch.nn.parameter.is_lazy(buffer))]
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        for part, name, buffer, values in buffers:
            part._buffers[name] = buffer
            if not torch.equal(buffer, values):
                buffer.detach().copy_(values)


def other_generators() -> object:
    return random.getstate(), repr(np.random.get_state())


def run(example: Example, fields: Sequence[torch.Tensor], training: bool, seed: int = 0) -> Run:
    arguments, keywords, targets = example.arranged([field.clone() for field in fields])
    with undone(example.module, seed), example.mode(training), patched(is_traced=False):
        state, others = torch.get_rng_state(), other_generators()
        try:
            output = example.module(*arguments, **keywords)
        except Error:
            raise
        except Exception as error:
            raise Error(f"the module fails on the example in PyTorch, in {'training' if training else 'evaluation'} "
                        f"mode: {type(error).__name__}: {error}") from error
        if other_generators() != others:
            raise Error("the module draws from Python's or NumPy's random numbers, and the export would keep one "
                        "draw for ever; use torch.rand")
        outputs = {name: tensor.detach().clone() for name, tensor in named_tensors(output, "output").items()}
        loss = None
        try:
            loss = example.apply_loss(output, targets).detach() if example.loss else None
        except Exception as error:
            if training:
                raise Error(f"the loss fails on the example in PyTorch: {type(error).__name__}: {error}") from error
        return Run(outputs, loss, not torch.equal(state, torch.get_rng_state()))


@dataclasses.dataclass
class Rehearsal:
    example: Example
    fields: Sequence[torch.Tensor]
    runs: dict[bool, Run]  # by whether it is in training

    def rename(self, training: bool, names: Sequence[str]) -> None:
        """Gives the outputs the names that they have in the script."""
        self.runs[training].outputs = dict(zip(names, self.runs[training].outputs.values()))

    def is_finite(self) -> bool:
        return all(np.isfinite(values).all() for each in self.runs.values() for values in each.results().values())

    def sensitivity(self, training: bool) -> list[float]:
        """How far each result moves when the inputs and the weights are nudged."""
        generator = torch.Generator().manual_seed(0)

        def nudged(x: torch.Tensor) -> torch.Tensor:
            return x * (1 + NUDGE * torch.randn(x.shape, generator=generator)) if x.is_floating_point() else x
        before = {parameter: parameter.data for parameter in self.example.module.parameters()}
        try:
            for parameter, values in before.items():
                parameter.data = nudged(values)
            moved = run(self.example, [nudged(field) for field in self.fields], training).results()
        finally:
            for parameter, values in before.items():
                parameter.data = values
        return [distance(a, b) for a, b in zip(moved.values(), self.runs[training].results().values())]

    def compare(self, model: Model, entry: str, training: bool) -> None:
        """A result that depends on random draws has only its shape compared. In training, any may."""
        fields = [field if self.example.has_rows else field[None] for field in self.fields]
        found = model.run(entry, **dict(zip(self.example.fields, fields)))
        expected = again = self.runs[training].results()
        if self.runs[training].is_random:
            again = run(self.example, self.fields, training, seed=1).results()
        mode = "training" if training else "evaluation"
        for k, ((name, wanted), other) in enumerate(zip(expected.items(), again.values())):
            if found[name].shape != wanted.shape:
                raise Error(f"the export is wrong: in {mode} mode, {name} is {list(found[name].shape)} in nnc and "
                            f"{list(wanted.shape)} in PyTorch")
            if training and self.runs[training].is_random or distance(other, wanted) > 0:
                continue
            error, allowed = distance(found[name], wanted), TOLERANCE * magnitude(wanted)
            if error > allowed and error > allowed + NUDGES_ALLOWED * self.sensitivity(training)[k]:
                raise Error(f"the export is wrong: in {mode} mode, {name} differs from PyTorch's by up to {error:.3g}, "
                            f"where its values reach {magnitude(wanted):.3g}")


def magnitude(values: Array) -> float:
    """Values that stand for minus infinity do not count."""
    return float(np.abs(values[np.abs(values) < 1e30]).max(initial=NUDGE))


def distance(a: Array, b: Array) -> float:
    differs = ~np.isclose(a, b, rtol=NUDGE, atol=0, equal_nan=True)
    return float(np.nan_to_num(np.abs(a[differs] - b[differs]), nan=np.inf, posinf=np.inf).max(initial=0))


def rehearse(example: Example, fields: Sequence[torch.Tensor]) -> Rehearsal:
    with torch.no_grad():
        return Rehearsal(example, fields, {training: run(example, fields, training) for training in (False, True)})
