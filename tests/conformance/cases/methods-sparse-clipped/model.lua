-- A sparse table that is read twice, with momentum and clipping, beside a dense one with padding.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  table = nn.Embedding(30, 5, { sparse = true }), dense = nn.Embedding(4, 5, { padding_idx = 1 }),
  unused = nnc.param(2),
}

return nnc.model {
  net = net,
  batch = 6,
  inputs = { user = nnc.index(30), items = nnc.index(30, 3), kind = nnc.index(4) },
  targets = { y = nnc.f32(3) },
  forward = function(b) return ((net.table(b.user) + net.dense(b.kind)):unsqueeze(2) * net.table(b.items)):sum(3) end,
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.rmsprop { lr = 0.01, momentum = 0.5, weight_decay = 0.1, clip_norm = 0.3 },
}
