"""Trains a net with each kind of parameter in nnc, loads its weights strictly in PyTorch, and compares predictions.

usage: load_weights.py
Needs torch, safetensors and build/nnc.
"""
import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from ops import Attention

NNC = Path(__file__).resolve().parents[3] / "build/nnc"
SCRIPT = """
local nnc = require "nnc"
local nn = nnc.nn
local net = nn.Module {
  token = nn.Embedding(9, 6), lstm = nn.LSTM(6, 3, { bidirectional = true }), gru = nn.GRU(6, 6, { num_layers = 2 }),
  body = nn.Sequential {
    nn.MultiheadAttention(6, 2), nn.LayerNorm(6), nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4), nn.Dropout(0.2),
  },
  image = nn.Sequential {
    nn.ConvTranspose2d(1, 4, 2), nn.GroupNorm(2, 4), nn.Conv2d(4, 1, 2), nn.BatchNorm2d(1), nn.RMSNorm(6),
  },
  head = nn.Linear(6, 9),
  forward = function(self, x)
    return self.head(self.image(self.body((self.gru((self.lstm(self.token(x)))))):unsqueeze(2)):squeeze(2))
  end,
}
net.head.weight = net.token.weight
return nnc.model {
  net = net, batch = 8, inputs = { x = nnc.index(9, 4) }, optimizer = nnc.optim.adam { lr = 0.01 },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.x) end,
}
"""


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.token, self.head = nn.Embedding(9, 6), nn.Linear(6, 9)
        self.head.weight = self.token.weight
        self.lstm = nn.LSTM(6, 3, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(6, 6, num_layers=2, batch_first=True)
        self.body = nn.Sequential(Attention(6, 2), nn.LayerNorm(6), nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4),
                                  nn.Dropout(0.2))
        self.image = nn.Sequential(nn.ConvTranspose2d(1, 4, 2), nn.GroupNorm(2, 4), nn.Conv2d(4, 1, 2),
                                   nn.BatchNorm2d(1), nn.RMSNorm(6))

    def forward(self, x):
        return self.head(self.image(self.body(self.gru(self.lstm(self.token(x))[0])[0]).unsqueeze(1)).squeeze(1))


with tempfile.TemporaryDirectory() as scratch:
    script, data, weights, outputs = (Path(scratch, name) for name in
                                      ("net.lua", "data.safetensors", "w.safetensors", "out.safetensors"))
    ids = torch.randint(9, (64, 4), generator=torch.Generator().manual_seed(0))
    script.write_text(SCRIPT)
    save_file({"x": ids}, data)
    subprocess.run([NNC, "train", script, "--data", data, "--epochs", "3", "--out", weights], check=True)
    subprocess.run([NNC, "predict", script, "--data", data, "--weights", weights, "--out", outputs], check=True)
    net = Net().eval()
    print(net.load_state_dict(load_file(weights), strict=True))
    torch.testing.assert_close(net(ids), load_file(outputs)["output"], atol=1e-4, rtol=1e-4)
    print("the predictions agree")
