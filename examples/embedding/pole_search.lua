-- Searches for a policy's weights without gradients. pole_search.c tries each sample in a simulation.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.search {
  net = nn.Sequential { nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1) },
  inputs = { state = nnc.f32(4) },
  samples = 32,
}
