"""Trains a module in PyTorch and in nnc, and compares the two."""
import copy
import dataclasses
from collections.abc import Callable

import torch
import torch.nn.functional as F

import nnc


@dataclasses.dataclass
class Case:
    module: torch.nn.Module
    batch: Callable  # from a number of rows to the inputs and the targets
    loss: Callable = F.cross_entropy
    optimizer: Callable = lambda module: torch.optim.SGD(module.parameters(), lr=0.01, momentum=0.9)


def torch_step(module, loss, optimizer, inputs, targets):
    optimizer.zero_grad()
    value = loss(module(*inputs), *(targets if isinstance(targets, tuple) else [targets]))
    value.backward()
    optimizer.step()
    return value.item()


def difference(module, other):
    """The largest between any two weights or buffers."""
    return max((a.double() - b.double()).abs().max().item()
               for a, b in zip(module.state_dict().values(), other.state_dict().values(), strict=True))


def train_both(case, rows=(6, 6, 6, 6, 4)):
    """The trainer, and the largest difference in the losses and the final weights. The last batch is short."""
    twin = copy.deepcopy(case.module)
    optimizer, batches = case.optimizer(twin), [case.batch(count) for count in rows]
    trainer = nnc.Trainer(case.module, case.loss, case.optimizer(case.module), *batches[0], threads=1)
    worst = max(abs(trainer.step(*batch) - torch_step(twin, case.loss, optimizer, *batch)) for batch in batches)
    trainer.sync()
    return trainer, max(worst, difference(case.module, twin))
