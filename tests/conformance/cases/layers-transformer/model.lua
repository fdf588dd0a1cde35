-- Transformer layers, attention between two sequences, grouped heads and a learned bias.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  encoder = nn.TransformerEncoderLayer(8, 2, { dim_feedforward = 6, dropout = 0 }),
  decoder = nn.TransformerDecoderLayer(8, 4, 6, { dropout = 0, activation = "gelu", norm_first = true }),
  across = nn.MultiheadAttention(8, 2), bias = nnc.param(2, 5, 5),
}

local function forward(b)
  local mask = nnc.arange(5):le(b.last):reshape(-1, 1, 1, 5)
  local memory = net.encoder(b.source, { mask = mask, bias = net.bias })
  local h = net.decoder(b.x, memory, { causal = true, memory_mask = mask })
  h = net.across(h, { memory = memory, values = b.source })
  local k, v = memory:reshape(-1, 4, 5, 2):chunk(2, 2)
  return { y = nnc.attention(h:reshape(-1, 4, 3, 2), k, v, { bias = net.bias:select(1, 1):narrow(1, 1, 3) }) }
end

return nnc.model {
  net = net,
  batch = 3,
  inputs = { source = nnc.f32(5, 8), last = nnc.index(5, 1), x = nnc.f32(3, 8) },
  targets = { y = nnc.f32(4, 3, 2) },
  forward = forward,
  loss = function(out, b) return nnc.loss.mse(out.y, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.02 },
}
