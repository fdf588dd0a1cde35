-- Losses over a last axis of classes.
local check = require "nnc.check"
local habits = require "nnc.habits"
local indexing = require "nnc.ops.indexing"
local losses = require "nnc.losses"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.loss
local loss = losses.loss

local PYTORCH_IGNORE_INDEX = -100

local nll_options = { reduction = losses.reduction, weight = losses.weight, ignore_index = option.integer() }
local cross_entropy_options = option.merge(nll_options, { label_smoothing = option.number(0, 0, 1) })

local function read(output, target, options, readers)
  local o, x, y, classes = check.options(options, readers, "reduction"), losses.classified(output, target)
  if o.weight then check.same_shape(o.weight, { shape = { classes } }, "weight") end
  return x, y, classes, o
end

--- Guards the labels, and returns which of them count, or nil if all do. A field that is declared an index promises
--- its range, so it skips a label only when asked to.
local function counted_labels(labels, classes, ignored)
  local field = labels.field and labels.field.classes and labels.field
  if not field then ignored = ignored or PYTORCH_IGNORE_INDEX end
  local counted = ignored and labels:ne(ignored)
  if field and ignored and (ignored < 0 or ignored >= field.classes) then
    if (field.ignore_index or ignored) ~= ignored then
      check.fail("the field '%s' has two values of ignore_index, %d and %d", field.name, field.ignore_index, ignored)
    end
    field.ignore_index = ignored
  end
  tensor.require_range(counted and counted:where(labels, 0) or labels, classes)
  return counted
end

--- `surprise` is each label's negated log-probability. `spread` is the loss of a uniform target, for smoothing.
local function reduce_labelled(surprise, spread, labels, classes, o)
  local counted = counted_labels(labels, classes, o.ignore_index)
  local weight = o.weight and indexing.hits(labels, classes):where(o.weight, 0):sum(-1)
  local terms = weight and surprise * weight or surprise
  if spread then terms = (1 - o.label_smoothing) * terms + o.label_smoothing * spread end
  if counted then terms, weight = counted:where(terms, 0), counted:where(weight or 1, 0) end
  return weight and o.reduction == "mean" and losses.weighted_mean(terms, weight) or losses.reduce(terms, o.reduction)
end

--- The label's logit is chosen and not multiplied out, so that another of minus infinity does no harm.
local function surprise_of_logits(x, hits)
  local shifted = x - x:max(-1, true):detach()
  local powers = shifted:exp()
  local total = powers:sum(-1)
  return tensor.with_gradient(total:log() - hits:where(shifted, 0):sum(-1), { x }, function(g)
    return powers * (g / total):unsqueeze(-1) - hits:where(g:unsqueeze(-1), 0)
  end)
end

local function cross_entropy_of_distribution(x, y, classes, o)
  if o.ignore_index then check.fail("ignore_index needs integer labels, found %s", y) end
  tensor.doubt(y:lt(0):maximum(y:gt(1)), "an f32 target holds probabilities, but one is outside 0..1")
  if o.label_smoothing > 0 then y = (1 - o.label_smoothing) * y + o.label_smoothing / classes end
  if o.weight then y = y * o.weight end
  local logs = x:log_softmax(-1)
  local impossible = y:eq(0) * logs:eq(-math.huge)
  return losses.reduce(-(y * impossible:where(0, logs)):sum(-1), o.reduction)
end

--- Of logits against labels or probabilities. Takes the options `weight`, `ignore_index` and `label_smoothing`.
---@type nnc.Loss
function loss.cross_entropy(output, target, options)
  local x, y, classes, o = read(output, target, options, cross_entropy_options)
  habits.check_made_by(x, "logits", "softmax", "sigmoid")
  if y.dtype == "f32" then return cross_entropy_of_distribution(x, y, classes, o) end
  local spread = o.label_smoothing > 0 and -(x:log_softmax(-1) * (o.weight or 1)):mean(-1)
  return reduce_labelled(surprise_of_logits(x, indexing.hits(y, classes)), spread, y, classes, o)
end

--- Of log-probabilities against labels. Takes the options `weight` and `ignore_index`.
---@type nnc.Loss
function loss.nll(output, target, options)
  local x, y, classes, o = read(output, target, options, nll_options)
  habits.check_made_by(x, "log-probabilities, from log_softmax", "softmax", "Linear")
  y = tensor.index(y, "the target")
  return reduce_labelled(-indexing.hits(y, classes):where(x, 0):sum(-1), nil, y, classes, o)
end
