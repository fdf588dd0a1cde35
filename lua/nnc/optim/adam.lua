local check = require "nnc.check"
local optimizer = require "nnc.optimizer"
local option = require "nnc.option"

---@class nnc.optim
local optim = optimizer.optim

local function read_amsgrad(value, name)
  return check.that(type(value) == "boolean" or value == "corrected", name, "true, false or 'corrected'", value)
end

--- 1 - beta ^ (step + 1), without the rounding of a beta near 1.
local function bias_correction(beta, step)
  return -((step + 1) * (type(beta) == "number" and math.log(beta) or beta:log())):expm1()
end

--- The corrections move into scalars, which leaves one root and one division for each element.
local function prepare(now, o)
  local second = bias_correction(o.betas[2], now.step)
  local root = o.amsgrad == "corrected" and 1 or second:sqrt()
  now.rate, now.eps = now.lr / bias_correction(o.betas[1], now.step) * root, o.eps * root
  now.unbias, now.kept = 1 / second, 1 - now.lr * o.weight_decay
end

local function update(p, g, state, now, o)
  if not o.decoupled_weight_decay then
    g = optimizer.decayed(g, p, o)
  elseif o.weight_decay > 0 then
    p = p * now.kept
  end
  state.exp_avg = optimizer.average(state.exp_avg, g, o.betas[1])
  state.exp_avg_sq = optimizer.average(state.exp_avg_sq, g * g, o.betas[2])
  local squares = state.exp_avg_sq
  if o.amsgrad then
    squares = state.max_exp_avg_sq:maximum(o.amsgrad == "corrected" and squares * now.unbias or squares)
    state.max_exp_avg_sq = squares
  end
  return p - now.rate * state.exp_avg / (squares:sqrt() + now.eps)
end

local function read_betas(value, name)
  check.that(check.is_plain(value) and #value == 2, name, "a list of two numbers", value)
  local betas = { optimizer.momentum(value[1], name .. "[1]", 1), check.number(value[2], name .. "[2]", 0, 1) }
  check.that(betas[1] ~= 1 and betas[2] ~= 1, "each of betas", "below 1", 1)
  return betas
end

--- The first moment is at most a small multiple of the root of the second, if it forgets faster.
local function largest_rate(o)
  local forgets_faster = type(o.betas[1]) ~= "number" or o.betas[1] ^ 2 < o.betas[2]
  if o.eps < optimizer.LEAST_EPS or not forgets_faster then return nil end
  return optimizer.rate_under_decay(o.decoupled_weight_decay and o.weight_decay or 0)
end

local function adam(weight_decay, decoupled)
  local options = {
    lr = option.number(1e-3, 0), betas = option.new({ 0.9, 0.999 }, read_betas), eps = option.number(1e-8, 0),
    weight_decay = option.number(weight_decay, 0), decoupled_weight_decay = option.flag(decoupled),
    amsgrad = option.new(false, read_amsgrad),
  }
  return { options = options, prepare = prepare, largest_rate = largest_rate, update = update }
end

---@class nnc.AdamOptions: nnc.OptimizerOptions
---@field betas? nnc.Value[] the first may be a setting
---@field eps? number
---@field weight_decay? number
---@field decoupled_weight_decay? boolean
---@field amsgrad? boolean|"corrected"

---@type fun(options?: nnc.AdamOptions): nnc.Optimizer
function optim.adam(options) return optimizer.new("adam", adam(0, false), options) end

---@type fun(options?: nnc.AdamOptions): nnc.Optimizer
function optim.adamw(options) return optimizer.new("adamw", adam(0.01, true), options) end
