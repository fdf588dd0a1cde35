-- Reading and replacing whole slices, at positions (from 0) that tensors hold.
local check = require "nnc.check"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations

--- Also gives the index flat, and spread over the other axes of `x`.
local function slices(x, axis, index)
  x, index = tensor.widened(x), tensor.index(index)
  axis = check.axis(axis, x.shape)
  tensor.require_range(index, x.shape[axis])
  local shape = check.limits(shapes.with(x.shape, axis, shapes.elements(index.shape)))
  return x, axis, tensor.view(index:reshape(-1), shape, { { [axis] = 1 } })
end

--- The slices at `index` along an axis, whose place the axes of `index` take.
---@type fun(x: nnc.Tensor, axis: integer, index: nnc.Tensor): nnc.Tensor
function ops.index_select(x, axis, index)
  local positions
  x, axis, positions = slices(x, axis, index)
  local shape = shapes.join(shapes.slice(x.shape, 1, axis - 1), tensor.of(index).shape, shapes.slice(x.shape, axis + 1))
  return tensor.emit("gather", positions.shape, x.dtype, { x, positions }, axis):reshape(shape)
end

---@alias nnc.Placing fun(x: nnc.Tensor, axis: integer, index: nnc.Tensor, values: nnc.Value): nnc.Tensor

local function checked_slices(values, positions)
  values = tensor.widened(values, "the values")
  return #values.shape == 0 and values or check.same_shape(values, positions, "the values")
end

--- `x`, with each slice of `values` added at its position in the vector `index`.
---@type nnc.Placing
function ops.index_add(x, axis, index, values)
  local _, _, positions = slices(x, axis, index)
  return ops.scatter_add(x, axis, positions, checked_slices(values, positions))
end

--- Whether each element of `index` is the last along the axis to have its value. `shape` is what it points into.
local function is_last(index, axis, shape)
  local strides, stride = {}, 1
  for k = #shape, 1, -1 do strides[k], stride = stride, stride * shape[k] end
  local targets = index * strides[axis] + tensor.iota(index.shape, shapes.with(strides, axis, 0))
  local backwards = targets:flatten():flip(1)
  local first = tensor.emit("first", backwards.shape, "i32", { backwards })
  return first:eq(tensor.iota(backwards.shape, { 1 })):flip(1):reshape(index.shape)
end

--- `x` with the `values` at which `wins` holds put at `index`.
local function replace(x, axis, index, wins, values)
  values = tensor.widened(values, "the values")
  for k = 1, math.min(#values.shape, #index.shape) do values = values:narrow(k, 1, index.shape[k]) end
  local nothing = tensor.constant(x.shape, "i32", 0)
  return nothing:scatter_add(axis, index, 1):where(nothing:scatter_add(axis, index, wins:where(values, 0)), x)
end

--- `x` with `values` in place of its elements at `index` along an axis. Of several at one position, the last wins.
---@type nnc.Placing
function ops.scatter(x, axis, index, values)
  x, index = tensor.widened(x), tensor.index(index)
  axis = check.axis(axis, x.shape)
  check.that(#index.shape == #x.shape, "the index", "a tensor with the rank of " .. shapes.text(x.shape), index)
  return replace(x, axis, index, is_last(index, axis, x.shape), values)
end

--- `x`, with each slice of `values` at its position in the vector `index`. Of several at one position, the last wins.
---@type nnc.Placing
function ops.index_copy(x, axis, index, values)
  local positions
  x, axis, positions = slices(x, axis, index)
  local wins = is_last(tensor.index(index):reshape(-1), 1, { x.shape[axis] })
  wins = tensor.view(wins, positions.shape, { { [axis] = 1 } })
  return replace(x, axis, positions, wins, checked_slices(values, positions))
end

--- Joins the axes from `axis` on that the indices stand for, and gives their positions in the joined one.
local function joined(x, axis, indices)
  x = tensor.widened(x)
  axis = check.axis(axis, x.shape)
  check.that(#indices > 0, "the indices", "at least one tensor", #indices)
  local last, positions = check.axis(axis + #indices - 1, x.shape), 0
  for k, given in ipairs(indices) do
    local size, index = x.shape[axis + k - 1], tensor.index(given)
    index = index:lt(0):where(index + size, index)
    tensor.require_range(index, size)
    positions = positions * size + index
  end
  return x:flatten(axis, last), axis, positions
end

--- NumPy's `x[:, i, j]`, where `axis` is that of the first index. The indices broadcast, and may count back from -1.
---@type fun(x: nnc.Tensor, axis: integer, ...: nnc.Tensor): nnc.Tensor
function ops.index(x, axis, ...) return ops.index_select(joined(x, axis, { ... })) end

--- `x` after NumPy's `x[:, i, j] = values`, or after adding them there with `accumulate`.
---@type fun(x: nnc.Tensor, axis: integer, indices: nnc.Tensor[], values: nnc.Value, accumulate?: boolean): nnc.Tensor
function ops.index_put(x, axis, indices, values, accumulate)
  local flat, at, positions = joined(x, axis, check.list(indices, "the indices"))
  local spread = ops.expand(values, flat:index_select(at, positions).shape)
  local place = accumulate and ops.index_add or ops.index_copy
  return place(flat, at, positions, spread:reshape(shapes.with(flat.shape, at, -1))):reshape(x.shape)
end
