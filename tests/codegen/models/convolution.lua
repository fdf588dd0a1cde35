local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential {
    nn.Conv2d(2, 5, 3, { padding = 1 }), nn.ReLU(), nn.MaxPool2d(2),
    nn.Conv2d(5, 3, 3, { padding = 1, stride = 2 }), nn.Flatten(),
  },
  batch = 3,
  inputs = { x = nnc.f32(2, 6, 6) },
  targets = { y = nnc.f32(12) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
