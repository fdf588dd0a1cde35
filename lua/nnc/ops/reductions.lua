local check = require "nnc.check"
local habits = require "nnc.habits"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations

--- Over one axis, a list of them, or all. With `keep`, they stay with size 1.
---@alias nnc.Reduction fun(x: nnc.Tensor, axes?: integer|integer[], keep?: boolean): nnc.Tensor

--- The set of reduced axes, and how many elements they span.
local function chosen_axes(axes, shape)
  if axes == nil then axes = shapes.axes(1, #shape) end
  local chosen, count = {}, 1
  for _, given in ipairs(check.integers("an axis", nil, axes)) do
    local axis = check.axis(given, shape)
    if chosen[axis] then check.fail("axis %d of %s is given twice", axis, shapes.text(shape)) end
    chosen[axis], count = true, count * shape[axis]
  end
  return chosen, count
end

local function reduce(op, x, axes, keep)
  check.that(keep == nil or type(keep) == "boolean", "keep", "true or false", keep)
  local chosen = chosen_axes(axes, x.shape)
  if next(chosen) == nil then return x end
  local shape, kept_shape, reduced, map = {}, {}, {}, {}
  for axis, size in ipairs(x.shape) do
    kept_shape[axis] = chosen[axis] and 1 or size
    if not chosen[axis] then
      shape[#shape + 1] = size
      map[axis] = { [#shape] = 1 }
    end
  end
  for axis, size in ipairs(x.shape) do
    if chosen[axis] then
      reduced[#reduced + 1] = size
      map[axis] = { [#shape + #reduced] = 1 }
    end
  end
  local result = tensor.emit(op, shape, x.dtype, { x }, shapes.join(shape, reduced), map)
  return keep and result:reshape(kept_shape) or result
end

---@type nnc.Reduction
function ops.sum(x, axes, keep) return reduce("sum", tensor.widened(x), axes, keep) end

---@type nnc.Reduction
function ops.max(x, axes, keep) return reduce("max", tensor.widened(x), axes, keep) end

---@type nnc.Reduction
function ops.min(x, axes, keep)
  x = tensor.widened(x)
  if x.dtype == "i32" then return -1 - reduce("max", -1 - x, axes, keep) end -- the least i32 has no negative
  return -reduce("max", -x, axes, keep)
end

---@type nnc.Reduction
function ops.mean(x, axes, keep)
  x = tensor.float(x)
  return x:sum(axes, keep) / select(2, chosen_axes(axes, x.shape))
end

--- Unbiased.
---@type nnc.Reduction
function ops.var(x, axes, keep)
  x = tensor.float(x)
  local centred = x - x:mean(axes, true):detach()
  centred = centred - centred:mean(axes, true) -- what the rounding of the first mean left
  return (centred ^ 2):sum(axes, keep) / (select(2, chosen_axes(axes, x.shape)) - 1)
end

---@type nnc.Reduction
function ops.logsumexp(x, axes, keep)
  x = tensor.float(x)
  local largest = x:max(axes, true)
  local shift = largest:abs():eq(math.huge):where(0, largest)
  local value = (x - shift):exp():sum(axes, true):log() + shift
  local result = tensor.with_gradient(value, { x }, function(g, y) return g * (x - y):exp() end)
  return keep and result or result:reshape(x:max(axes, keep).shape)
end

--- The position of the first largest element, from 0. Without an axis, among all the elements.
---@type fun(x: nnc.Tensor, axis?: integer, keep?: boolean): nnc.Tensor
function ops.argmax(x, axis, keep)
  x = tensor.widened(x)
  if axis == nil then return x:reshape(-1):argmax(1, keep) end
  axis = check.axis(axis, x.shape)
  local negated_position = tensor.iota(x.shape, { [axis] = -1 })
  return -x:lt(x:max(axis, true)):where(-x.shape[axis], negated_position):max(axis, keep)
end

local reductions = {}

--- With `may_be_empty`, a row of nothing but minus infinity gives zeros.
function reductions.softmax(x, axis, may_be_empty)
  local largest = x:max(axis, true)
  if may_be_empty then largest = largest:eq(-math.huge):where(0, largest) end
  local powers = (x - largest):exp()
  local total = powers:sum(axis, true)
  local value = powers * (may_be_empty and total:eq(0):where(0, 1 / total) or 1 / total)
  return tensor.with_gradient(value, { x }, function(g, y) return y * (g - (g * y):sum(axis, true)) end)
end

---@type fun(x: nnc.Tensor, axis: integer): nnc.Tensor
function ops.softmax(x, axis)
  x = tensor.float(x)
  habits.check_class_axis(x, axis)
  local y = reductions.softmax(x, check.axis(axis, x.shape), false)
  y.made_by = "softmax"
  return y
end

---@type fun(x: nnc.Tensor, axis: integer): nnc.Tensor
function ops.log_softmax(x, axis)
  x = tensor.float(x)
  habits.check_class_axis(x, axis)
  axis = check.axis(axis, x.shape)
  local shifted = x - x:max(axis, true)
  local value = shifted - shifted:exp():sum(axis, true):log()
  return tensor.with_gradient(value, { x }, function(g, y) return g - y:exp() * g:sum(axis, true) end)
end

return reductions
