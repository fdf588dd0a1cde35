-- Factors on the learning rate, as functions of the updates made so far.
local check = require "nnc.check"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@alias nnc.Schedule fun(step: nnc.Tensor): nnc.Tensor

---@class nnc.schedule
local schedule = {}

local VANISHED = 1e-12 -- a factor at which no parameter moves any more
local SPENT = "the schedule took the rate to 0 long before the end; it counts updates, not epochs"

--- gamma ^ count, without the rounding of a gamma near 1.
local function power(gamma, count)
  if gamma == 0 then return count:eq(0):float() end
  local factor = (count * math.log(gamma)):exp()
  tensor.doubt(factor:lt(VANISHED), SPENT)
  return factor
end

local function read_gamma(gamma) return check.options(gamma, { gamma = option.number(0.1, 0) }, "gamma").gamma end

--- Multiplies by `gamma` once in `every` updates.
---@type fun(every: integer, gamma?: number): nnc.Schedule
function schedule.step(every, gamma)
  every, gamma = check.size(every, "the period"), read_gamma(gamma)
  return function(step) return power(gamma, ((step + 0.5) / every):floor()) end
end

--- Multiplies by `gamma` at each of the given updates.
---@type fun(steps: integer[], gamma?: number): nnc.Schedule
function schedule.multistep(steps, gamma)
  steps, gamma = check.integers("a step", 0, check.list(steps, "the steps")), read_gamma(gamma)
  return function(step)
    local passed = tensor.of(0)
    for _, milestone in ipairs(steps) do passed = passed + step:ge(milestone) end
    return power(gamma, passed)
  end
end

---@type fun(gamma: number): nnc.Schedule
function schedule.exponential(gamma)
  check.number(gamma, "gamma", 0)
  return function(step) return power(gamma, step) end
end

--- tau / (tau + step)
---@type fun(tau: number): nnc.Schedule
function schedule.inverse(tau)
  check.that(check.number(tau, "tau") > 0, "tau", "above 0", tau)
  return function(step) return tau / (tau + step) end
end

--- Rises linearly over `warmup` updates, then falls along half a cosine to 0 at `steps`, where it stays.
---@type fun(steps: integer, options?: integer|{ warmup: integer }): nnc.Schedule
function schedule.cosine(steps, options)
  local warmup = check.options(options, { warmup = option.integer(0, 0) }, "warmup").warmup
  steps = check.integer(steps, "the number of steps", warmup + 1)
  return function(step)
    tensor.doubt(step:gt(2 * steps), SPENT)
    local falling = 0.5 + 0.5 * (math.pi * ((step - warmup) / (steps - warmup)):minimum(1)):cos()
    return warmup > 0 and step:lt(warmup):where((step + 1) / warmup, falling) or falling
  end
end

return schedule
