-- Times 100,000 steps of Adam in ten parts. After one step the inputs are zero, so the first layer's moments decay
-- towards the subnormal numbers. Usage: nnc run long_run.lua workloads/tiny.lua
local nnc = require "nnc"
local instance = nnc.load(arg[1]):open { threads = 1 }

local function filled(rows, columns, value)
  local all = {}
  for r = 1, rows do
    all[r] = {}
    for c = 1, columns do all[r][c] = value end
  end
  return all
end

assert(instance:run("train", { x = filled(32, 32, 1), y = filled(32, 8, 1) }))
assert(instance:run("train", { x = filled(32, 32, 0) }))
local times = {}
for part = 1, 10 do
  local start = os.clock()
  for _ = 1, 10000 do assert(instance:run("train")) end
  times[part] = ("%.1f"):format((os.clock() - start) * 100)
end
print("us a step, in each 10,000 steps: " .. table.concat(times, " "))
