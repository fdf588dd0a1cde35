-- Logits that overflow a core's cache many times, though they are too few to be computed in strips.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Linear(200, 10000),
  batch = 20,
  inputs = { x = nnc.f32(35, 200) },
  targets = { y = nnc.index(10000, 35) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
