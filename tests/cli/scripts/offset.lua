-- One parameter, which starts at 0 and moves towards the mean of sqrt(a): every figure can be worked out by hand.
local nnc = require "nnc"

local net = nnc.nn.Module { offset = nnc.param(1) }

return nnc.model {
  net = net,
  batch = 8,
  inputs = { a = nnc.f32() },
  forward = function(b) return b.a:sqrt() - net.offset end,
  loss = function(out) return (out * out):mean() end,
  metrics = {
    [nnc.args.name or "first"] = function(_, b) return b.a:narrow(1, 1, 1):sum() end,
    large = function(_, b) return (b.a * b.a:ge(45)):sum(), b.a:ge(45):float():sum() end,
  },
  optimizer = nnc.optim.sgd { lr = 0.05 },
  data = { train = "table.csv" },
}
