-- Sizes that leave a tail in every block, and a batch long enough for its sums to be split.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.Linear(37, 21), nn.ReLU(), nn.Linear(21, 3) },
  batch = 67,
  inputs = { x = nnc.f32(37) },
  targets = { y = nnc.index(3) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1, momentum = 0.9 },
}
