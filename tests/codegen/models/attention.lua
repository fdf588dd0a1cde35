local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential { nn.LayerNorm(6), nn.MultiheadAttention(6, 2, { causal = true, bias = false }) },
  batch = 2,
  inputs = { x = nnc.f32(5, 6) },
  targets = { y = nnc.f32(5, 6) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
