local check = require "nnc.check"
local optimizer = require "nnc.optimizer"
local option = require "nnc.option"

---@class nnc.optim
local optim = optimizer.optim

local function read_amsgrad(value, name)
  return check.that(type(value) == "boolean" or value == "corrected", name, "true, false or 'corrected'", value)
end

--- 1 - beta ^ (step + 1), without the rounding of a beta near 1.
local function bias_correction(beta, step) return -((step + 1) * math.log(beta)):expm1() end

local function update(p, g, state, now, o)
  if not o.decoupled_weight_decay then
    g = optimizer.decayed(g, p, o)
  elseif o.weight_decay > 0 then
    p = p * (1 - now.lr * o.weight_decay)
  end
  state.exp_avg = optimizer.average(state.exp_avg, g, o.betas[1])
  state.exp_avg_sq = optimizer.average(state.exp_avg_sq, g * g, o.betas[2])
  local squares, correction = state.exp_avg_sq, bias_correction(o.betas[2], now.step)
  local rate, eps = now.lr / bias_correction(o.betas[1], now.step), o.eps
  if o.amsgrad == "corrected" then
    squares = squares * (1 / correction)
  else -- the correction moves into the scalars, which leaves one root and one division for each element
    rate, eps = rate * correction:sqrt(), eps * correction:sqrt()
  end
  if o.amsgrad then
    state.max_exp_avg_sq = state.max_exp_avg_sq:maximum(squares)
    squares = state.max_exp_avg_sq
  end
  return p - rate * state.exp_avg / (squares:sqrt() + eps)
end

local function validate(o) check.that(math.max(o.betas[1], o.betas[2]) < 1, "each of betas", "below 1", 1) end

local function adam(weight_decay, decoupled)
  local options = {
    lr = option.number(1e-3, 0), betas = option.pair({ 0.9, 0.999 }, 0, 1), eps = option.number(1e-8, 0),
    weight_decay = option.number(weight_decay, 0), decoupled_weight_decay = option.flag(decoupled),
    amsgrad = option.new(false, read_amsgrad),
  }
  return { options = options, update = update, validate = validate }
end

---@class nnc.AdamOptions: nnc.OptimizerOptions
---@field betas? number[]
---@field eps? number
---@field weight_decay? number
---@field decoupled_weight_decay? boolean
---@field amsgrad? boolean|"corrected"

---@type fun(options?: nnc.AdamOptions): nnc.Optimizer
function optim.adam(options) return optimizer.new("adam", adam(0, false), options) end

---@type fun(options?: nnc.AdamOptions): nnc.Optimizer
function optim.adamw(options) return optimizer.new("adamw", adam(0.01, true), options) end
