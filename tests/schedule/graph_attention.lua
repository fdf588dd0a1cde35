-- Attention over small graphs. No row needs another, and each fits a core's cache.
local nnc = require "nnc"
local nn = nnc.nn

local NODES = 128

local function layer(inputs)
  return nn.Module {
    values = nn.Linear(inputs, 64), from = nn.Linear(64, 4), to = nn.Linear(64, 4),
    forward = function(self, x, edges)
      local h = self.values(x)
      local scores = self.from(h):transpose(2, 3):unsqueeze(4) + self.to(h):transpose(2, 3):unsqueeze(3)
      local weights = edges:unsqueeze(2):gt(0.5):where(scores:leaky_relu(0.2), -1e9):softmax(4)
      local mixed = nnc.matmul(weights, h:reshape(-1, NODES, 4, 16):transpose(2, 3))
      return mixed:transpose(2, 3):flatten(3, 4):elu()
    end,
  }
end

local net = nn.Module { first = layer(32), second = layer(64) }

return nnc.model {
  net = net,
  batch = 16,
  inputs = { x = nnc.f32(NODES, 32), edges = nnc.f32(NODES, NODES) },
  forward = function(b) return net.second(net.first(b.x, b.edges), b.edges) end,
  loss = function(out) return out:tanh():mean() end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
