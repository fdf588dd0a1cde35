-- A trained layer before a large frozen one.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.Linear(8, 256), nn.Linear(256, nnc.args.outputs or 4096, { bias = false }):freeze() },
  batch = 128,
  inputs = { x = nnc.f32(8) },
  targets = { y = nnc.f32() },
  loss = function(out, b) return nnc.loss.mse(out:tanh():mean(2), b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.01 },
}
