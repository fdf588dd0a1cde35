-- A batch of 128 KB, which is enough to be uploaded beside the steps before it. Row r of the data is all r.
local nnc = require "nnc"

local net = nnc.nn.Module { offset = nnc.param(1) }

return nnc.model {
  net = net,
  batch = 2,
  inputs = { a = nnc.f32(16384) },
  forward = function(b) return b.a:mean(2) - net.offset end,
  loss = function(out) return out:mean() end,
  optimizer = nnc.optim.sgd { lr = 0 },
}
