-- A physics-informed net solves the heat equation u_t = 0.1 u_xx on the unit square, from u = sin(pi x) with cold
-- ends. It needs no data: the loss is the equation itself at random points. `error` is against the exact solution.
--   nnc train examples/heat.lua --steps 3000
local nnc = require "nnc"
local nn = nnc.nn

local points, diffusivity = 128, 0.1

local net = nn.Sequential { nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1) }
local adam = nnc.optim.adam { lr = 1e-2, schedule = nnc.schedule.cosine(3000) }

-- This form meets the initial and the boundary values whatever the net does.
local function temperature(x, t) return (math.pi * x):sin() + t * x * (1 - x) * net(nnc.cat({ x, t }, 2)) end

local function train()
  local x, t = nnc.rand(points, 1), nnc.rand(points, 1)
  local u = temperature(x, t)
  local u_x, u_t = table.unpack(nnc.grad(u:sum(), { x, t }))
  local u_xx = nnc.grad(u_x:sum(), { x })[1]
  local exact = (math.pi * x):sin() * (-diffusivity * math.pi ^ 2 * t):exp()
  return { loss = nnc.minimize(((u_t - diffusivity * u_xx) ^ 2):mean(), net, adam), error = nnc.metric.mae(u, exact) }
end

return nnc.program {
  net = net,
  batch = points,
  entries = {
    train = { run = train },
    predict = { inputs = { x = nnc.f32(1), t = nnc.f32(1) }, run = function(b) return temperature(b.x, b.t) end },
  },
}
