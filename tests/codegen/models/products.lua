-- Products large enough for blocks, in sizes that whole vectors fill but whole blocks do not.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.Linear(44, 72), nn.Tanh(), nn.Linear(72, 20) },
  batch = 52,
  inputs = { x = nnc.f32(44) },
  targets = { y = nnc.f32(20) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
