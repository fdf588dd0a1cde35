local check = require "nnc.check"
local optimizer = require "nnc.optimizer"
local option = require "nnc.option"

---@class nnc.optim
local optim = optimizer.optim

local rprop = {
  options = {
    lr = option.number(1e-2, 0), etas = option.pair({ 0.5, 1.2 }, 0), step_sizes = option.pair({ 1e-6, 50 }, 0),
  },
}

function rprop.validate(o)
  if not (0 < o.etas[1] and o.etas[1] < 1 and 1 < o.etas[2]) then
    check.fail("expected 0 < etas[1] < 1 < etas[2], found %g and %g", o.etas[1], o.etas[2])
  end
end

function rprop.largest_rate(o) return o.step_sizes[2] <= optimizer.LARGEST_RATE and optimizer.LARGEST_RATE or nil end

function rprop.update(p, g, state, now, o)
  local agreement = g:sign() * state.prev -- the product of two small gradients would vanish
  local factor = agreement:gt(0):where(o.etas[2], agreement:lt(0):where(o.etas[1], 1))
  local size = state.step_size:eq(0):where(now.lr, state.step_size)
  state.step_size = (size * factor):clamp(math.max(o.step_sizes[1], 1e-30), o.step_sizes[2]) -- 0 means "not begun"
  state.prev = agreement:lt(0):where(0, g)
  return p - state.prev:sign() * state.step_size
end

---@class nnc.RpropOptions: nnc.OptimizerOptions
---@field etas? number[]
---@field step_sizes? number[]

--- `lr` is only the first step size.
---@type fun(options?: nnc.RpropOptions): nnc.Optimizer
function optim.rprop(options) return optimizer.new("rprop", rprop, options) end
