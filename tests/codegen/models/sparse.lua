-- More indices than rows, so that some repeat.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.Embedding(11, 6, { sparse = true }), nn.Flatten(), nn.Linear(18, 1) },
  batch = 7,
  inputs = { x = nnc.index(11, 3) },
  targets = { y = nnc.f32(1) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 0.05 },
}
