-- Finds the minimum of Rosenbrock's function, at (1, 1), from its values alone.
--   nnc run examples/search.lua
local nnc = require "nnc"

local steps = 20000

local function rosenbrock(x, y) return (1 - x) ^ 2 + 100 * (y - x ^ 2) ^ 2 end

local search <close> = nnc.search { start = { -1.2, 1 }, samples = 32, std = 0.1 }:open()

for step = 1, steps do
  search:write("std", 0.1 * 0.01 ^ (step / steps)) -- look closer as the estimate settles
  local samples, losses = search:run("ask").samples, {}
  for k, sample in ipairs(samples) do losses[k] = rosenbrock(sample[1], sample[2]) end
  assert(search:run("tell", { samples = samples, losses = losses }))
end

local x, y = table.unpack(search:read("estimate"):table())
print(("x = %.3f, y = %.3f, loss = %.2g"):format(x, y, rosenbrock(x, y)))
