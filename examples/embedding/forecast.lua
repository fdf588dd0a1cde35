-- Predicts the next reading of a signal from the last few, and learns from each as it arrives. forecast.c drives it.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1) },
  batch = 1,
  inputs = { recent = nnc.f32(8) },
  targets = { reading = nnc.f32(1) },
  loss = function(out, b) return nnc.loss.mse(out, b.reading) end,
  optimizer = nnc.optim.adam { lr = 3e-3 },
}
