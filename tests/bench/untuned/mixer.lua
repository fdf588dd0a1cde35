-- An MLP-Mixer over 64 patches.
local nnc = require "nnc"
local nn = nnc.nn

local function mlp(width, hidden)
  return nn.Sequential { nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width) }
end
local function block()
  return nn.Module {
    norm1 = nn.LayerNorm(160), tokens = mlp(64, 96), norm2 = nn.LayerNorm(160), channels = mlp(160, 480),
    forward = function(self, x)
      x = x + self.tokens(self.norm1(x):transpose(2, 3)):transpose(2, 3)
      return x + self.channels(self.norm2(x))
    end,
  }
end
return nnc.model {
  net = nn.Sequential {
    nn.Linear(48, 160), block(), block(), block(), function(x) return x:mean(2) end, nn.Linear(160, 10),
  },
  batch = 24,
  inputs = { x = nnc.f32(64, 48) },
  targets = { y = nnc.index(10) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.adamw { lr = 1e-3 },
}
