-- A recommender of two towers, which takes the batch's other items for its negatives.
local nnc = require "nnc"
local nn = nnc.nn

local function tower(fields)
  return nn.Sequential {
    nn.Embedding(20000, 24), nn.Flatten(), nn.Linear(24 * fields, 300), nn.ReLU(), nn.Linear(300, 72), nn.LayerNorm(72),
  }
end
local net = nn.Module { user = tower(12), item = tower(6) }
return nnc.model {
  net = net,
  batch = 600,
  inputs = { user = nnc.index(20000, 12), item = nnc.index(20000, 6) },
  targets = { row = nnc.index(600) },
  forward = function(b) return net.user(b.user):matmul(net.item(b.item):transpose(1, 2)) * 0.1 end,
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.row) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
