-- Small, with one of each thing that a checkpoint holds. version1.safetensors belongs to this script.
local nnc = require "nnc"
local nn = nnc.nn

local width = nnc.args.width or 20
local net = nn.Sequential {
  nn.Linear(5, width, { bias = false }), nn.BatchNorm1d(width), nn.Tanh(), nn.Dropout(0.2), nn.Linear(width, 3),
}

return nnc.model {
  net = net,
  batch = 8,
  inputs = { x = nnc.f32(5) },
  targets = { label = nnc.index(3) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.label) end,
  optimizer = nnc.optim.adam { lr = 1e-2, schedule = nnc.schedule.exponential(0.99) },
}
