-- How large a signal of size 1 is after twenty ReLU layers, under several initialisers.
--   nnc run examples/initialisers.lua
local nnc = require "nnc"
local nn, init = nnc.nn, nnc.init

local width, depth = 128, 20

local function size_at_the_end(initialise)
  local layers = {}
  for k = 1, depth do
    local linear = nn.Linear(width, width, { bias = false })
    initialise(linear.weight)
    layers[k] = nn.Sequential { linear, nn.ReLU() }
  end
  local net = nn.Sequential(layers)
  local function measure() return (net(nnc.randn(64, width)) ^ 2):mean():sqrt() end
  local instance <close> = nnc.program { net = net, entries = { measure = { run = measure } } }:open()
  return instance:run("measure").output
end

for name, initialise in pairs {
  default = function() end,
  kaiming_normal = init.kaiming_normal,
  orthogonal = function(weight) init.orthogonal(weight, init.gain "relu") end,
  xavier_uniform = init.xavier_uniform,
} do
  print(("%-16s%.3g"):format(name, size_at_the_end(initialise)))
end
