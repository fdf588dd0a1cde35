-- Double Q-learning for a pole on a cart. q_learner.c holds the simulation and the memory of past steps.
local nnc = require "nnc"
local nn = nnc.nn

local DISCOUNT = 0.99

local function values()
  return nn.Sequential { nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2) }
end

local online, target = values(), values()
local adam = nnc.optim.adam { lr = 1e-3 }

local function value_of(net, state, action) return (net(state) * action:one_hot(2)):sum(-1) end

local function copy_to_target()
  local sources = online:parameters()
  for k, parameter in ipairs((target:parameters())) do
    nnc.assign(parameter, sources[k])
  end
end

return nnc.program {
  net = nn.Module { online = online, target = target },
  batch = 64,
  entries = {
    init = { run = copy_to_target },
    sync = { run = copy_to_target },
    act = {
      batch = 1,
      inputs = { state = nnc.f32(4) },
      run = function(b) return { choice = online(b.state):argmax(-1) } end,
    },
    train = {
      training = true,
      inputs = { state = nnc.f32(4), action = nnc.index(2), after = nnc.f32(4), alive = nnc.f32() },
      run = function(b)
        -- Each step that the pole survives earns 1 - DISCOUNT, so values lie between 0 and 1.
        local later = value_of(target, b.after, online(b.after):argmax(-1))
        local goal = b.alive * (1 - DISCOUNT + DISCOUNT * later)
        local loss = nnc.loss.mse(value_of(online, b.state, b.action), goal:detach())
        nnc.minimize(loss, online, adam)
        return { loss = loss }
      end,
    },
  },
}
