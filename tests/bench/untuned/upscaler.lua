-- A super-resolution network of residual blocks with channel attention.
local nnc = require "nnc"
local nn = nnc.nn

local function block()
  return nn.Module {
    body = nn.Sequential { nn.Conv2d(40, 40, 3, { padding = 1 }), nn.ReLU(), nn.Conv2d(40, 40, 3, { padding = 1 }) },
    gate = nn.Sequential { nn.Linear(40, 10), nn.ReLU(), nn.Linear(10, 40), nn.Sigmoid() },
    forward = function(self, x)
      local y = self.body(x)
      return x + y * self.gate(y:mean({ 3, 4 })):reshape(x.shape[1], 40, 1, 1)
    end,
  }
end
return nnc.model {
  net = nn.Sequential {
    nn.Conv2d(3, 40, 5, { padding = 2 }), block(), block(), block(), nn.Conv2d(40, 12, 3, { padding = 1 }),
  },
  batch = 4,
  inputs = { x = nnc.f32(3, 42, 42) },
  targets = { y = nnc.f32(12, 42, 42) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 1e-4 },
}
