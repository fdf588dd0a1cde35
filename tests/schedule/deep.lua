-- Transformer blocks under an LSTM, as deep and as long as -D says.
local nnc = require "nnc"
local nn = nnc.nn

local blocks = {}
for i = 1, nnc.args.layers or 3 do
  blocks[i] = nn.Module {
    norm = nn.LayerNorm(32), attention = nn.MultiheadAttention(32, 2, { causal = true }),
    forward = function(self, x) return x + self.attention(self.norm(x)) end,
  }
end

return nnc.model {
  net = nn.Module {
    blocks = nn.Sequential(blocks), lstm = nn.LSTM(32, 32),
    forward = function(self, x) return self.lstm(self.blocks(x)):select(2, -1) end,
  },
  batch = 16,
  inputs = { x = nnc.f32(nnc.args.steps or 8, 32) },
  targets = { y = nnc.f32(32) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
