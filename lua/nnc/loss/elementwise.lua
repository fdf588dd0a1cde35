-- Losses that compare two tensors element by element.
local check = require "nnc.check"
local habits = require "nnc.habits"
local losses = require "nnc.losses"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

---@class nnc.loss
local loss = losses.loss
local pair, reduce = losses.pair, losses.reduce

---@alias nnc.Loss fun(output: nnc.Tensor, target: nnc.Tensor, options?: string|table): nnc.Tensor

local function read(options, readers)
  return check.options(options, option.merge({ reduction = losses.reduction }, readers), "reduction")
end

local function weighted(terms, weight, name)
  if not weight then return terms end
  local fits = shapes.equal(shapes.broadcast(terms.shape, weight.shape) or {}, terms.shape)
  return terms * check.that(fits, name, "a tensor that broadcasts to " .. shapes.text(terms.shape), weight)
end

---@type nnc.Loss
function loss.mse(x, y, options)
  x, y = pair(x, y)
  return reduce((x - y) ^ 2, read(options).reduction)
end

---@type nnc.Loss
function loss.l1(x, y, options)
  x, y = pair(x, y)
  return reduce((x - y):abs(), read(options).reduction)
end

--- Takes the option `delta` (1).
---@type nnc.Loss
function loss.huber(x, y, options)
  local o = read(type(options) == "number" and { delta = options } or options, { delta = option.number(1, 0) })
  x, y = pair(x, y)
  local difference = x - y
  local slope = difference:clamp(-o.delta, o.delta)
  local value = slope * (difference - 0.5 * slope)
  return reduce(tensor.with_gradient(value, { difference }, function(g) return g * slope end), o.reduction)
end

--- Takes the option `beta` (1).
---@type nnc.Loss
function loss.smooth_l1(x, y, options)
  local o = read(options, { beta = option.number(1, 0) })
  if o.beta == 0 then return loss.l1(x, y, o.reduction) end
  return loss.huber(x, y, { delta = o.beta, reduction = o.reduction }) / o.beta
end

local function is_no_probability(y) return y:lt(0):maximum(y:gt(1)) end

--- Binary cross-entropy of probabilities, with each logarithm held above -100. Takes the option `weight`.
---@type nnc.Loss
function loss.bce(x, y, options)
  local o = read(options, { weight = losses.weight })
  x, y = pair(x, y)
  tensor.forbid(is_no_probability(y), "a target is outside 0..1")
  local log_yes, log_no = x:log():maximum(-100), (-x):log1p():maximum(-100)
  local terms = tensor.with_gradient((y - 1) * log_no - y * log_yes, { x, y }, function(g)
    return g * (x - y) / (x * (1 - x)):maximum(1e-12), g * (log_no - log_yes)
  end)
  return reduce(weighted(terms, o.weight, "weight"), o.reduction)
end

--- Takes the options `weight` and `pos_weight`.
---@type nnc.Loss
function loss.bce_with_logits(x, y, options)
  local o = read(options, { weight = losses.weight, pos_weight = losses.weight })
  habits.check_made_by(x, "logits", "sigmoid", "softmax")
  x, y = pair(x, y)
  tensor.doubt(is_no_probability(y), "a target is outside 0..1, so the loss has no least value")
  local terms
  if o.pos_weight then
    terms = weighted(y * (-x):softplus(), o.pos_weight, "pos_weight") + (1 - y) * x:softplus()
  else
    local value = (x:maximum(0) - x * y) + (-x:abs()):exp():log1p()
    terms = tensor.with_gradient(value, { x, y }, function(g) return g * (x:sigmoid() - y), -g * x end)
  end
  return reduce(weighted(terms, o.weight, "weight"), o.reduction)
end

--- The divergence of log-probabilities from a target distribution, as a mean over the batch. Takes `log_target`.
---@type nnc.Loss
function loss.kl_div(x, y, options)
  local reduction = option.choice("batchmean", "mean", "sum", "none")
  local o = read(options, { reduction = reduction, log_target = option.flag(false) })
  x, y = pair(x, y)
  habits.check_made_by(x, "log-probabilities, from log_softmax", "softmax", "Linear")
  local p = o.log_target and y:exp() or y
  local absent = p:eq(0)
  local terms = p * absent:where(0, (o.log_target and y or absent:where(1, y):log()) - x)
  return o.reduction == "batchmean" and terms:sum() / (x.shape[1] or 1) or reduce(terms, o.reduction)
end
