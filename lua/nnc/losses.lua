-- What the losses and the metrics share.
local check = require "nnc.check"
local making = require "nnc.ops.making"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

--- Each takes the option `reduction`: "mean", "sum" or "none". The files of loss/ fill it.
---@class nnc.loss
local loss = {}
local losses = { loss = loss }

losses.reduction = option.choice("mean", "sum", "none")

losses.weight = option.new(nil, function(weight, name)
  return check.is_plain(weight) and making.tensor(weight) or tensor.float(weight, name)
end)

local function operand(value, what) return tensor.resolve(check.that(tensor.is(value), what, "a tensor", value)) end

--- An output and a target of one shape, as f32.
function losses.pair(x, y)
  x, y = operand(x, "the output"), operand(y, "the target")
  if not shapes.equal(x.shape, y.shape) then
    check.fail("the output is %s but the target is %s; they must be the same, and are not broadcast",
      shapes.text(x.shape), shapes.text(y.shape))
  end
  return x:float(), y:float()
end

--- Scores with the classes on their last axis, and either a label for each row or, as f32, a distribution.
function losses.classified(x, y)
  x, y = operand(x, "the output"):float(), operand(y, "the target")
  check.that(#x.shape > 0, "the output", "a tensor with the classes on its last axis", x)
  local rows, classes = shapes.slice(x.shape, 1, #x.shape - 1), x.shape[#x.shape]
  if not shapes.equal(y.shape, y.dtype == "f32" and x.shape or rows) then
    check.fail("expected the target of %s to be integer labels %s or f32 probabilities %s, found %s",
      shapes.text(x.shape), shapes.text(rows), shapes.text(x.shape), y)
  end
  return x, y.dtype == "f32" and y or tensor.index(y), classes
end

function losses.reduce(terms, reduction)
  if reduction ~= "sum" then return reduction == "mean" and terms:mean() or terms end
  local sum = terms:sum()
  if tensor.trace then tensor.trace.summed_losses[sum] = true end
  return sum
end

--- A mean whose denominator differs from batch to batch, so that the trace must keep both its sums for the reports. A
--- batch with no weight is rejected in training, and adds nothing to an evaluation.
function losses.weighted_mean(terms, weights)
  local trace, total, weight = tensor.trace, terms:sum(), weights:float():sum()
  if not trace then return total / weight end
  local mean = total / (trace.training and weight or weight:eq(0):where(1, weight))
  table.insert(trace.weighted_means, { mean = mean, total = total, weight = weight })
  return mean
end

return losses
