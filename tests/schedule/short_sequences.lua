-- Attention over so few tokens that its vectors run along the rows of the batch.
local nnc = require "nnc"
local nn = nnc.nn

local function block()
  return nn.Sequential {
    nn.MultiheadAttention(32, 8, { dropout = 0.1 }), nn.Linear(32, 128), nn.GELU(), nn.Linear(128, 32),
  }
end

return nnc.model {
  net = nn.Sequential { nn.Linear(32, 32), block(), block(), block() },
  batch = 256,
  inputs = { x = nnc.f32(20, 32) },
  loss = function(out) return out:tanh():mean() end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
