"""nnc.Trainer beside PyTorch."""
import copy
import subprocess

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn, optim

import nnc
from agreement import Case, difference, torch_step, train_both
from architectures import ARCHITECTURES
from modules import MODULES


@pytest.mark.parametrize("make", ARCHITECTURES + MODULES)
def test_five_steps_agree(make):
    assert train_both(make())[1] < 1e-4


def small():
    return nn.Sequential(nn.Linear(4, 6, bias=False), nn.BatchNorm1d(6), nn.Tanh(), nn.Linear(6, 3))


def batch(rows=6):
    return (torch.randn(rows, 4),), torch.randint(3, (rows,))


def groups(net):
    return [{"params": net[0].parameters()}, {"params": net[1:].parameters(), "lr": 0.003, "weight_decay": 0.1}]


@pytest.mark.parametrize("make", [
    lambda net: optim.SGD(groups(net), lr=0.1, momentum=0.9, dampening=0.5),
    lambda net: optim.SGD(groups(net), lr=0.1, momentum=0.9, nesterov=True, maximize=True),
    lambda net: optim.Adam(groups(net), lr=0.01, betas=(0.8, 0.9), amsgrad=True),
    lambda net: optim.AdamW(groups(net), lr=torch.tensor(0.01)),
    lambda net: optim.RMSprop(groups(net), momentum=0.5, centered=True),
    lambda net: optim.Adagrad(groups(net), lr_decay=0.1, initial_accumulator_value=0.2),
])
def test_training_passes_from_pytorch_to_nnc_and_back(make):
    net = small()
    twin = copy.deepcopy(net)
    ours, theirs = make(net), make(twin)
    schedulers = [optim.lr_scheduler.ExponentialLR(each, 0.8) for each in (ours, theirs)]
    for step in range(7):
        data = batch()
        if step == 2:
            trainer = nnc.Trainer(net, F.cross_entropy, ours, *data)
        if step == 5:
            trainer.sync()
        loss = trainer.step(*data) if 2 <= step < 5 else torch_step(net, F.cross_entropy, ours, *data)
        assert loss == pytest.approx(torch_step(twin, F.cross_entropy, theirs, *data), abs=1e-5)
        for scheduler in schedulers:
            scheduler.step()
    assert difference(net, twin) < 1e-5


@pytest.mark.parametrize("kind", [optim.AdamW, optim.SGD])
def test_a_scheduler_that_comes_later_and_cycles_momentum(kind):
    net = small()
    twin = copy.deepcopy(net)
    ours, theirs = kind(groups(net)), kind(groups(twin))
    trainer = nnc.Trainer(net, F.cross_entropy, ours, *batch())
    schedulers = [optim.lr_scheduler.OneCycleLR(each, 0.05, total_steps=8) for each in (ours, theirs)]
    for data in [batch() for _ in range(6)]:
        assert trainer.step(*data) == pytest.approx(torch_step(twin, F.cross_entropy, theirs, *data), abs=1e-5)
        for scheduler in schedulers:
            scheduler.step()


@pytest.mark.parametrize("freeze", [
    lambda net: net[:2].requires_grad_(False).eval(),
    lambda net: net[:2].requires_grad_(False),
    lambda net: net[1].eval(),
    lambda net: net.eval(),
    lambda net: net[3].bias.requires_grad_(False),
])
def test_frozen_parts_stay_so(freeze):
    net = small()
    freeze(net)
    assert train_both(Case(net, batch))[1] < 1e-5


def test_parameters_outside_the_optimizer_stay_and_a_loss_may_read_any():
    net = small()
    twin = copy.deepcopy(net)

    def loss_of(module):
        kept = list(module.parameters())
        return lambda out, y: F.cross_entropy(out, y) + sum(p.square().sum() for p in kept) / 10
    trainer, data = nnc.Trainer(net, loss_of(net), optim.SGD(net[3].parameters(), 0.1), *batch()), batch()
    expected = torch_step(twin, loss_of(twin), optim.SGD(twin[3].parameters(), 0.1), *data)
    assert trainer.step(*data) == pytest.approx(expected)
    trainer.sync()
    assert difference(net, twin) < 1e-6


class StepsFirst(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(4, 5), nn.Linear(5, 3)

    def forward(self, x):
        return self.head(self.gru(x)[0][-1])


def test_a_short_batch_where_the_batch_is_not_the_first_axis():
    case = Case(StepsFirst(), lambda rows: ((torch.randn(2, rows, 4),), torch.randint(3, (rows,))))
    with pytest.warns(match="the batch is not free"):
        assert train_both(case, rows=(6, 4, 6, 4))[1] < 1e-6


@pytest.fixture
def trainer():
    net = small()
    return nnc.Trainer(net, nn.CrossEntropyLoss(), optim.Adam(net.parameters()), *batch())


def test_batches_in_other_forms():
    net, ((x,), y) = small(), batch()
    trainer = nnc.Trainer(net, F.cross_entropy, optim.SGD(net.parameters(), lr=0), (x,), y)
    expected = trainer.step((x,), y)
    for inputs, targets in [((x,), y), ([x], [y]), (x, y.int()), ((x.t().contiguous().t(),), y), ((x.double(),), y),
                            ((x.double(),), y), ((x.numpy(),), y.numpy()), ((x.clone().requires_grad_(),), y)]:
        assert trainer.step(inputs, targets) == expected


@pytest.mark.parametrize("change, error, message", [
    (lambda x, y: ((x[:, :3],), y), nnc.Error, r"input: expected shape \[rows, 4\]"),
    (lambda x, y: ((x,), y[:3]), nnc.Error, "input has 6, target has 3"),
    (lambda x, y: ((x,), y.float()), nnc.Error, "target: expected i32 values"),
    (lambda x, y: ((x, x), y), nnc.Error, "like the example's: input, target"),
    (lambda x, y: ((None,), y), nnc.Error, "found NoneType"),
    (lambda x, y: ((x[:1],), y[:1]), nnc.Error, "one value for each channel"),
    (lambda x, y: ((x,), y + 3), nnc.Rejected, "index"),
    (lambda x, y: ((x / 0,), y), nnc.Rejected, "rejected"),
])
def test_a_bad_batch_changes_nothing(trainer, change, error, message):
    (x,), y = batch()
    trainer.step((x,), y)
    before = trainer.model.read("3.weight")
    with pytest.raises(error, match=message):
        trainer.step(*change(x, y))
    assert (trainer.model.read("3.weight") == before).all()


def test_optimizers_that_do_not_fit():
    net = small()
    with pytest.raises(nnc.Error, match="lacks the optimizer LBFGS"):
        nnc.Trainer(net, F.cross_entropy, optim.LBFGS(net.parameters()), *batch())
    with pytest.raises(nnc.Error, match="not in the module"):
        nnc.Trainer(net, F.cross_entropy, optim.SGD(small().parameters()), *batch())
    with pytest.raises(nnc.Error, match=r"scalar tensor, found \[6\]"):
        nnc.Trainer(net, nn.CrossEntropyLoss(reduction="none"), optim.SGD(net.parameters()), *batch())


def test_the_folder_trains_and_compiles(tmp_path):
    net, ((x,), y) = small(), batch()
    trainer = nnc.Trainer(net, F.cross_entropy, optim.SGD(groups(net), lr=0.1), (x,), y)
    trainer.step((x,), y)
    trainer.export(tmp_path)
    safetensors.torch.save_file({"input": x, "target": y}, tmp_path / "data.safetensors")
    for words in "train --data data.safetensors --out trained.safetensors", "compile -o out":
        verb, *flags = words.split()
        subprocess.run([nnc.library.FOLDER / "nnc", verb, "model.lua", "--weights", "weights.safetensors", *flags],
                       cwd=tmp_path, check=True)
    trainer.step((x,), y)
    trainer.sync()
    trained = copy.deepcopy(net)
    trained.load_state_dict(safetensors.torch.load_file(tmp_path / "trained.safetensors"))
    assert difference(net, trained) < 1e-6 and (tmp_path / "out/model_kernels.o").exists()
