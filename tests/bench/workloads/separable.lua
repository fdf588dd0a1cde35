-- A depthwise-separable classifier.
local nnc = require "nnc"
local nn = nnc.nn
local function separable(from, to, stride)
  return nn.Sequential {
    nn.Conv2d(from, from, 3, { stride = stride, padding = 1, groups = from, bias = false }),
    nn.BatchNorm2d(from), nn.ReLU(),
    nn.Conv2d(from, to, 1, { bias = false }), nn.BatchNorm2d(to), nn.ReLU(),
  }
end
local net = nn.Sequential {
  nn.Conv2d(3, 32, 3, { padding = 1 }), nn.ReLU(),
  separable(32, 64, 2), separable(64, 64, 1), separable(64, 128, 2),
  nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10),
}
return nnc.model {
  net = net,
  batch = 32,
  inputs = { x = nnc.f32(3, 32, 32) },
  targets = { y = nnc.index(10) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.01, momentum = 0.9 },
}
