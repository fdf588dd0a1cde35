-- A physics-informed net for Burgers' equation, with second derivatives in its loss.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential {
    nn.Linear(2, 50), nn.Tanh(), nn.Linear(50, 50), nn.Tanh(),
    nn.Linear(50, 50), nn.Tanh(), nn.Linear(50, 50), nn.Tanh(),
    nn.Linear(50, 1),
  },
  batch = 2000,
  inputs = { point = nnc.f32(2) },
  targets = { force = nnc.f32() },
  loss = function(u, b)
    local slope = nnc.grad(u:sum(), { b.point })[1]
    local bend = nnc.grad(slope:select(2, 1):sum(), { b.point })[1]
    return nnc.loss.mse(slope:select(2, 2) + u:select(2, 1) * slope:select(2, 1) - 0.003 * bend:select(2, 1), b.force)
  end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
