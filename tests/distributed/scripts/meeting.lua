-- Its rows meet in many ways: batch statistics, a sparse table, a clipped norm, pairs of rows, a maximum and a flip.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  table = nn.Embedding(10, 6, { sparse = true }),
  body = nn.Sequential { nn.Standardize(1), nn.Linear(1, 6), nn.Tanh(), nn.BatchNorm1d(6), nn.Dropout(0.3) },
  head = nn.Linear(6, 2),
}

return nnc.model {
  net = net,
  batch = 8,
  inputs = { a = nnc.f32(1), b = nnc.index(10) },
  targets = { kind = nnc.index({ "low", "high" }) },
  forward = function(b) return net.head(net.body(b.a) + net.table(b.b)) end,
  loss = function(out, b)
    local likeness = out:matmul(out:transpose(1, 2)):softmax(2)
    return nnc.loss.cross_entropy(out, b.kind) + (likeness * likeness:flip(1)):mean() + 0.1 * out:max()
  end,
  metrics = { accuracy = function(out, b) return nnc.metric.accuracy(out, b.kind) end },
  optimizer = nnc.optim.sgd { lr = 0.1, momentum = 0.5, clip_norm = 0.5 },
  epochs = 2,
}
