local optimizer = require "nnc.optimizer"
local option = require "nnc.option"

---@class nnc.optim
local optim = optimizer.optim

local adagrad = {
  options = {
    lr = option.number(1e-2, 0), lr_decay = option.number(0, 0), weight_decay = option.number(0, 0),
    initial_accumulator_value = option.number(0, 0), eps = option.number(1e-10, 0),
  },
}

local LARGEST_SUM = 1e38 -- it only grows, and must stop short of infinity

function adagrad.largest_rate(o) return o.eps >= optimizer.LEAST_EPS and optimizer.LARGEST_RATE or nil end

function adagrad.update(p, g, state, now, o)
  g = optimizer.decayed(g, p, o)
  state.sum = (state.sum + g * g):minimum(LARGEST_SUM)
  local squares = o.initial_accumulator_value > 0 and state.sum + o.initial_accumulator_value or state.sum
  local rate = o.lr_decay > 0 and now.lr / (1 + now.step * o.lr_decay) or now.lr
  return p - rate * g / (squares:sqrt() + o.eps)
end

---@class nnc.AdagradOptions: nnc.OptimizerOptions
---@field lr_decay? number
---@field weight_decay? number
---@field initial_accumulator_value? number
---@field eps? number

---@type fun(options?: nnc.AdagradOptions): nnc.Optimizer
function optim.adagrad(options) return optimizer.new("adagrad", adagrad, options) end
