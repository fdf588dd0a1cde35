-- The mlp workload, with sizes from -D.
local nnc = require "nnc"
local nn, size = nnc.nn, nnc.args
local net = nn.Sequential {
  nn.Linear(size.inputs, size.first), nn.ReLU(),
  nn.Linear(size.first, size.second), nn.ReLU(),
  nn.Linear(size.second, 10),
}
return nnc.model {
  net = net,
  batch = size.batch,
  inputs = { x = nnc.f32(size.inputs) },
  targets = { y = nnc.index(10) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
