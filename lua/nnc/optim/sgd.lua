local check = require "nnc.check"
local optimizer = require "nnc.optimizer"
local option = require "nnc.option"

---@class nnc.optim
local optim = optimizer.optim

local sgd = {
  options = {
    lr = option.number(1e-3, 0), momentum = optimizer.momentum, dampening = option.number(0),
    weight_decay = option.number(0, 0), nesterov = option.flag(false),
  },
}

function sgd.validate(o)
  if o.nesterov and (o.momentum == 0 or o.dampening ~= 0) then
    check.fail("nesterov needs momentum, and no dampening")
  end
end

function sgd.largest_rate(o)
  if not optimizer.is_damped(o.momentum) or math.abs(1 - o.dampening) > 1 then return nil end
  return optimizer.rate_under_decay(o.momentum == 0 and o.weight_decay or o.weight_decay / 2)
end

function sgd.update(p, g, state, now, o)
  g = optimizer.decayed(g, p, o)
  if o.momentum ~= 0 then
    local damped = o.dampening == 0 and g or g * now.step:eq(0):where(1, 1 - o.dampening)
    state.momentum_buffer = o.momentum * state.momentum_buffer + damped
    g = o.nesterov and g + o.momentum * state.momentum_buffer or state.momentum_buffer
  end
  return p - now.lr * g
end

---@class nnc.SgdOptions: nnc.OptimizerOptions
---@field momentum? nnc.Value a number or a setting
---@field dampening? number
---@field weight_decay? number
---@field nesterov? boolean

---@type fun(options?: nnc.SgdOptions): nnc.Optimizer
function optim.sgd(options) return optimizer.new("sgd", sgd, options) end
