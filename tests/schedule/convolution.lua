-- Two convolutions with a norm between them.
local nnc = require "nnc"
local nn = nnc.nn

local width, stride = nnc.args.width or 8, nnc.args.stride or 1
local net = nn.Sequential {
  nn.Conv2d(width, width, 3, { padding = 1 }), nn.BatchNorm2d(width), nn.ReLU(),
  nn.Conv2d(width, width, 3, { padding = 1, stride = stride }),
}
return nnc.model {
  net = net,
  batch = 2,
  inputs = { x = nnc.f32(width, 64, 64) },
  targets = { y = nnc.f32(width, 64 // stride, 64 // stride) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.01 },
}
