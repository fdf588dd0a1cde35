-- A classifier of clouds of 700 points.
local nnc = require "nnc"
local nn = nnc.nn

local function shared(inputs, outputs)
  return nn.Sequential { nn.Conv1d(inputs, outputs, 1), nn.BatchNorm1d(outputs), nn.ReLU() }
end
return nnc.model {
  net = nn.Sequential {
    shared(3, 64), shared(64, 96), shared(96, 320), function(x) return x:max(3) end,
    nn.Linear(320, 128), nn.ReLU(), nn.Linear(128, 40),
  },
  batch = 12,
  inputs = { x = nnc.f32(3, 700) },
  targets = { y = nnc.index(40) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
