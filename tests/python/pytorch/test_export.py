"""nnc.export: its files, its modes and its errors."""
import random

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
import torchvision
from torch import nn

import nnc
from nnc.exporter.operations import OPERATIONS


class Applying(nn.Module):
    def __init__(self, function, /, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.function(self, x)


def opened(folder, script="model.lua"):
    return nnc.open(folder / script, weights=folder / "weights.safetensors", backend="reference")


def assert_predicts(folder, module, x):
    np.testing.assert_allclose(opened(folder).run("predict", x=x)["output"], module.eval()(x).detach(), atol=1e-5)


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.linear = nn.LayerNorm(width), nn.Linear(width, width)

    def forward(self, x):
        update = self.linear(self.norm(x))
        return x + F.gelu(update)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = Block(3).requires_grad_(False)
        self.widen = nn.Linear(3, 5)
        self.blocks = nn.ModuleList(Block(5) for _ in range(4))
        self.blocks[1].linear.weight = self.blocks[0].linear.weight

    def forward(self, x):
        hidden = self.widen(self.first(x))
        for block in self.blocks:
            hidden = block(hidden)
        return hidden / len(x)


NET = """local nnc = require "nnc"
local nn = nnc.nn

local function Block(width)
  return nn.Module {
    norm = nn.LayerNorm(width),
    linear = nn.Linear(width, width),
    forward = function(self, x)
      local update = self.linear(self.norm(x))
      return x + update:gelu()
    end,
  }
end

local function Net()
  local blocks = {}
  for k = 1, 4 do blocks[k] = Block(5) end
  return nn.Module {
    first = Block(3),
    widen = nn.Linear(3, 5),
    blocks = blocks,
    forward = function(self, x)
      local batch = x.shape[1]
      local hidden = self.widen(self.first(x))
      for _, block in ipairs(self.blocks) do hidden = block(hidden) end
      return hidden / batch
    end,
  }
end

local net = Net()
net.blocks[2].linear.weight = net.blocks[1].linear.weight
net.first:freeze()
return net
"""


def test_the_script_reads_like_the_python(tmp_path):
    net = Net()
    nnc.export(net, (torch.randn(1, 3),), tmp_path)
    assert (tmp_path / "net.lua").read_text().partition("\n")[2] == NET
    assert safetensors.torch.load_file(tmp_path / "weights.safetensors").keys() == net.state_dict().keys()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model.lua", "net.lua", "weights.safetensors"]
    for rows in 1, 7:
        assert_predicts(tmp_path, net, torch.randn(rows, 3))


def test_the_module_is_left_as_it_was(tmp_path):
    net, x = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout().eval(), nn.ReLU(True)), torch.randn(4, 3)
    state = torch.get_rng_state()
    nnc.export(net, (x,), tmp_path)
    assert not net[0].running_mean.any() and net[0].num_batches_tracked == 0
    assert torch.equal(state, torch.get_rng_state())
    assert [module.training for module in net] == [True, False, True] and not net[0]._forward_hooks


@pytest.mark.parametrize("function, dropped", [
    (lambda self, x: self.drop(x), (0.5, 0)),
    (lambda self, x: F.dropout(x, 0.25, self.training), (0.25, 0)),
    (lambda self, x: F.dropout(x, 0.25), (0.25, 0.25)),
    (lambda self, x: F.dropout1d(x, 0.25, self.training), (0.25, 0)),
    (lambda self, x: torchvision.ops.stochastic_depth(x, 0.25, "row", self.training), (0.25, 0)),
    (lambda self, x: F.scaled_dot_product_attention(x, x, x, dropout_p=0.25 * self.training), (0.25, 0)),
])
def test_both_modes(tmp_path, function, dropped):
    x = torch.ones(2000, 1, 2)
    nnc.export(Applying(function, drop=nn.Dropout()).eval(), (x[:3],), tmp_path)
    (tmp_path / "modes.lua").write_text("""
        local nnc, net = require "nnc", require "net"
        local function entry(training)
          return { training = training, inputs = { x = nnc.f32(1, 2) }, run = function(b) return net(b.x) end }
        end
        return nnc.program { net = net, batch = 2000, entries = { on = entry(true), off = entry(false) } }""")
    for entry, share in zip(("on", "off"), dropped):
        output = opened(tmp_path, "modes.lua").run(entry, x=x)["output"]
        assert (output == 0).mean() == pytest.approx(share, abs=0.04) and output.mean() == pytest.approx(1, abs=0.08)


def test_a_long_loop_and_many_variables(tmp_path):
    def forward(self, x):
        powers = [x.sin()]
        for k in range(220):
            powers.append((powers[-1] + k**2 % 7).sin())
        return sum(reversed(powers))
    net = Applying(forward)
    nnc.export(net, (torch.randn(2, 3),), tmp_path)
    np.testing.assert_allclose(opened(tmp_path).run("predict", x=(x := torch.randn(3, 3)))["output"], net(x), atol=1e-3)


def test_names_stay_text(tmp_path):
    names = ["end", 'a"]=error()--', "two\nlines", "\\", "né", "7", "nnc", "self"]
    kind = type('x() error("ran")\n', (Applying,), {})
    net = kind(lambda self, x: sum(getattr(self, name)(x) for name in names),
               **{name: nn.Linear(3, 2) for name in names})
    nnc.export(net, (torch.randn(2, 3),), tmp_path)
    assert opened(tmp_path).state_dict().keys() == net.state_dict().keys()
    assert_predicts(tmp_path, net, torch.randn(3, 3))


def test_inputs_and_outputs_by_name(tmp_path):
    class Named(nn.Module):
        def forward(self, ids, state, scale=None, end=None):
            return {"sum": ids + state[0] * scale, "parts": (end, state[1])}
    x = torch.ones(2)
    nnc.export(Named(), {"ids": x.long(), "state": (x, x), "scale": 3, "end": x.bool()}, tmp_path)
    found = opened(tmp_path).run("predict", ids=[1], state0=[2.0], state1=[5.0], end=[True])
    assert {name: values.tolist() for name, values in found.items()} == {"sum": [7], "parts_0": [1], "parts_1": [5]}


def test_a_batch_that_is_not_free(tmp_path):
    net = Applying(lambda self, x: torch.stack([x[k] * k for k in range(x.shape[0])]))
    with pytest.warns(match="the batch is not free"):
        nnc.export(net, (torch.randn(3, 2),), tmp_path)
    assert_predicts(tmp_path, net, torch.randn(3, 2))
    with pytest.raises(nnc.Error, match="takes only 3 rows"):
        opened(tmp_path).run("predict", x=torch.randn(4, 2))
    graph = nn.Sequential()
    graph.forward = lambda nodes, edges: nodes[edges[0]] - nodes[edges[1]]
    with pytest.warns(match="share no first axis"):
        nnc.export(graph, (torch.randn(3, 1), torch.zeros(2, 1).long()), tmp_path)
    assert opened(tmp_path).run("predict", nodes=[[1.0], [2.0], [4.0]], edges=[[2], [0]])["output"] == 3


def test_edited_scripts_stay(tmp_path):
    x = torch.randn(2, 3)
    nnc.export(nn.Linear(3, 2), (x,), tmp_path)
    nnc.export(Block(3), (x,), tmp_path)
    edited = {name: (tmp_path / name).read_text() + "-- mine\n" for name in ("net.lua", "model.lua")}
    for name, text in edited.items():
        (tmp_path / name).write_text(text)
    with pytest.warns(match="has been edited"):
        nnc.export(block := Block(3), (x,), tmp_path)
    with pytest.raises(nnc.Error, match="net.lua has been edited"):
        nnc.export(Net(), (x,), tmp_path)
    assert {name: (tmp_path / name).read_text() for name in edited} == edited
    assert_predicts(tmp_path, block, x)


def test_all_that_is_missing_is_listed(tmp_path):
    net = nn.Sequential(Applying(lambda self, x: x.lgamma()),
                        Applying(lambda self, x: self.table(x.digamma().long() % 2) + (x.i0(), 1)[1],
                                 table=nn.Embedding(2, 2, scale_grad_by_freq=True)))
    with pytest.raises(nnc.Error) as raised:
        nnc.export(net, (torch.rand(2, 3),), tmp_path / "new")
    for expected in (r"lacks the operation lgamma\n  in 0 \(Applying\), at .*test_export.py:\d+: net = nn.Seq",
                     r"lacks the operation digamma\n  in 1 ", r"embedding with scale_grad_by_freq=True\n  in 1.table "):
        raised.match(expected)
    assert "i0" not in str(raised.value).replace("x.i0()", "") and not list(tmp_path.iterdir())


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.flip(1))
    backward = staticmethod(lambda ctx, gradient: gradient.flip(1))


def remembers(self, x):
    self.total = self.total + x.mean().detach()
    return x + self.total


@pytest.mark.parametrize("net, message", [
    (Applying(lambda self, x: x if x.sum() > 0 else -x),
     r"depends on the data(.|\n)*test_export.py:\d+: .*x.sum\(\) > 0"),
    (Applying(lambda self, x: x[x > 0].mean()), "the shape of the result of index depends on the data"),
    (Applying(lambda self, x: x * random.random()), "Python's or NumPy's random numbers"),
    (Applying(lambda self, x: Reversed.apply(x)), "Reversed is an autograd.Function whose backward is not elementwise"),
    (Applying(lambda self, x: torch.from_numpy(x.numpy())), "torch.export cannot trace"),
    (Applying(lambda self, x: torch.fft.rfft(x).abs()), "lacks the operation fft_rfft"),
    (Applying(lambda self, x: None), "expected the module to return a tensor"),
    (Applying(remembers, total=torch.zeros(())), "both reads and replaces the attribute 'total'"),
    (nn.Sequential(nn.BatchNorm1d(3, momentum=None)), "lacks BatchNorm1d with momentum=None"),
    (nn.Sequential(nn.Linear(4, 2)), "fails on the example in PyTorch"),
    (nn.Sequential(nn.Linear(3, 2)).double(), r"call module.float\(\)"),
    (print, "expected a torch.nn.Module"),
])
def test_refusals(tmp_path, net, message):
    with pytest.raises(nnc.Error, match=message):
        nnc.export(net, (torch.randn(2, 3),), tmp_path)


def test_verification_finds_a_wrong_rule(tmp_path, monkeypatch):
    monkeypatch.setitem(OPERATIONS, "sin", lambda x: x.cos())
    with pytest.raises(nnc.Error, match="the export is wrong: in training mode, output differs"):
        nnc.export(Applying(lambda self, x: x.sin() if self.training else x), (torch.randn(2, 3),), tmp_path)
    assert not list(tmp_path.iterdir())
