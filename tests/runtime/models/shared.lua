-- Large enough to be shared among threads.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1) },
  batch = 2048,
  inputs = { x = nnc.f32(64) },
  loss = function(out, b) return nnc.loss.mse(out, b.x:narrow(2, 1, 1)) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
