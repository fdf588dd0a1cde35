local optimizer = require "nnc.optimizer"
local option = require "nnc.option"

---@class nnc.optim
local optim = optimizer.optim

local rmsprop = {
  options = {
    lr = option.number(1e-2, 0), alpha = option.number(0.99, 0, 1), eps = option.number(1e-8, 0),
    weight_decay = option.number(0, 0), momentum = optimizer.momentum, centered = option.flag(false),
  },
}

--- A centred variance can be 0 whatever the gradient, which is then divided by `eps` alone.
function rmsprop.largest_rate(o)
  if o.eps < optimizer.LEAST_EPS or o.alpha == 1 or not optimizer.is_damped(o.momentum) then return nil end
  return optimizer.LARGEST_RATE * (o.centered and math.min(o.eps, 1) or 1)
end

function rmsprop.update(p, g, state, now, o)
  g = optimizer.decayed(g, p, o)
  state.square_avg = optimizer.average(state.square_avg, g * g, o.alpha)
  local variance = state.square_avg
  if o.centered then
    state.grad_avg = optimizer.average(state.grad_avg, g, o.alpha)
    variance = (variance - state.grad_avg * state.grad_avg):maximum(0) -- rounding can take it below
  end
  local direction = g / (variance:sqrt() + o.eps)
  if o.momentum ~= 0 then
    state.momentum_buffer = o.momentum * state.momentum_buffer + direction
    direction = state.momentum_buffer
  end
  return p - now.lr * direction
end

---@class nnc.RmspropOptions: nnc.OptimizerOptions
---@field alpha? number
---@field eps? number
---@field weight_decay? number
---@field momentum? nnc.Value a number or a setting
---@field centered? boolean

---@type fun(options?: nnc.RmspropOptions): nnc.Optimizer
function optim.rmsprop(options) return optimizer.new("rmsprop", rmsprop, options) end
