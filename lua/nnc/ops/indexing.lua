local check = require "nnc.check"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations

--- Checks that `index` is no longer than `x` on any axis but `free`.
local function check_within(index, x, free, what)
  local fits = #index.shape == #x.shape
  for axis, size in ipairs(index.shape) do fits = fits and (axis == free or size <= x.shape[axis]) end
  if not fits then
    check.fail("expected an index with the rank of %s, %s, and no longer%s; found %s", what, shapes.text(x.shape),
      free and " except on axis " .. free or "", shapes.text(index.shape))
  end
end

local function indexed(x, axis, index)
  x, index = tensor.widened(x), tensor.index(index)
  axis = check.axis(axis, x.shape)
  check_within(index, x, axis, "the tensor")
  tensor.require_range(index, x.shape[axis])
  return x, axis, index
end

--- The elements of `x` at the positions (from 0) in `index` along an axis. It has the shape of `index`.
---@type fun(x: nnc.Tensor, axis: integer, index: nnc.Tensor): nnc.Tensor
function ops.gather(x, axis, index)
  x, axis, index = indexed(x, axis, index)
  return tensor.emit("gather", index.shape, x.dtype, { x, index }, axis)
end

--- `x` plus `values`, each at the position (from 0) in `index` along an axis.
---@type fun(x: nnc.Tensor, axis: integer, index: nnc.Tensor, values: nnc.Value): nnc.Tensor
function ops.scatter_add(x, axis, index, values)
  x, axis, index = indexed(x, axis, index)
  values = tensor.widened(values, "the values")
  if #values.shape == 0 then values = tensor.broadcast(values, index.shape) end
  check_within(index, values, nil, "the values")
  for k, size in ipairs(index.shape) do values = values:narrow(k, 1, size) end
  return x + tensor.emit("scatter_add", x.shape, values.dtype, { values, index }, axis)
end

local indexing = {}

--- 1 at each label's position on a new last axis, else 0.
function indexing.hits(labels, classes)
  local shape = shapes.join(labels.shape, { classes })
  return tensor.iota(shape, { [#shape] = 1 }):eq(tensor.view(labels, shape, shapes.identity(#labels.shape)))
end

--- The rows of a matrix at `index`, which may have any shape. A position out of range gives zeros.
function indexing.rows(matrix, index)
  local width = matrix.shape[2]
  local positions = index:reshape(-1, 1):expand(-1, width)
  local rows = tensor.emit("gather", positions.shape, "f32", { matrix, positions }, 1)
  return rows:reshape(shapes.join(index.shape, { width }))
end

--- A matrix of `count` rows, with each row of `values` added at its position in the vector `index`.
function indexing.add_rows(values, index, count)
  local positions = index:reshape(-1, 1):expand(values.shape)
  return tensor.emit("scatter_add", { count, values.shape[2] }, values.dtype, { values, positions }, 1)
end

---@type fun(labels: nnc.Tensor, classes: integer): nnc.Tensor
function ops.one_hot(labels, classes)
  labels, classes = tensor.index(labels, "the labels"), check.size(classes, "the number of classes")
  check.limits(shapes.join(labels.shape, { classes }))
  tensor.require_range(labels, classes)
  return indexing.hits(labels, classes):float()
end

return indexing
