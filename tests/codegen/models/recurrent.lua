local nnc = require "nnc"

local net = nnc.nn.LSTM(3, 5)

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(3, 3) },
  targets = { y = nnc.f32(3, 5) },
  forward = function(b) return (net(b.x)) end,
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
