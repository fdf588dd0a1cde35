-- A time-series forecaster with gated recurrent units.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  gru = nn.GRU(32, 128), head = nn.Linear(128, 1),
  forward = function(self, x) return self.head(self.gru(x):select(2, -1)) end,
}

return nnc.model {
  net = net,
  batch = 32,
  inputs = { x = nnc.f32(32, 32) },
  targets = { y = nnc.f32(1) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
