-- Learns `kind` from `b`. -D width=N changes the hidden layer, and -D norm=true adds batch norm.
local nnc = require "nnc"
local nn = nnc.nn

local width = nnc.args.width or 8
local net = nn.Sequential {
  nn.Standardize(2),
  nn.Linear(2, width), nnc.args.norm and nn.BatchNorm1d(width) or nn.Tanh(), nn.Dropout(0.1),
  nn.Linear(width, 2),
}

return nnc.model {
  net = net,
  batch = 8,
  inputs = { x = nnc.f32(2) },
  targets = { kind = nnc.index({ "low", "high" }) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.kind) end,
  metrics = { accuracy = function(out, b) return nnc.metric.accuracy(out, b.kind) end },
  optimizer = nnc.optim.adam { lr = 0.03, schedule = nnc.schedule.exponential(0.99) },
  data = { train = "table.csv", columns = { x = { "a", "b" } } },
  epochs = 3,
}
