-- Gradients that scatter: whole rows of a table, and then single elements, with other indices in each column.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  rows = nn.Embedding(13, 8), cells = nnc.param(13, 5),
  forward = function(self, x) return self.rows(x):sum(3) * (self.cells + 1):gather(1, x) end,
}

return nnc.model {
  net = net,
  batch = 70,
  inputs = { x = nnc.index(13, 5) },
  targets = { y = nnc.f32(5) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
