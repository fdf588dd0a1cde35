-- A wide layer after flattened images, whose 49 pixels are no whole number of vectors.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential {
    nn.Conv2d(8, 64, 1), nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 512),
  },
  batch = 32,
  inputs = { x = nnc.f32(8, 9, 9) },
  loss = function(out) return out:tanh():mean() end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
