-- Constants and random draws.
local check = require "nnc.check"
local native = require "nnc.native"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations

---@class nnc.making
local making = {}

---@alias nnc.Maker fun(...: integer|integer[]): nnc.Tensor

local function collect(nested, shape, axis, numbers)
  if axis > #shape then
    numbers[#numbers + 1] = check.type(nested, "each element", "number")
    return
  end
  local count = #check.list(nested, "each row")
  if count ~= shape[axis] then check.fail("expected %d items in each row, found %d", shape[axis], count) end
  for _, item in ipairs(nested) do collect(item, shape, axis + 1, numbers) end
end

--- An f32 constant from nested lists.
---@type fun(values: number|table): nnc.Tensor
function making.tensor(values)
  local shape, numbers, first = {}, {}, values
  while check.is_plain(first) and #shape <= native.MAX_RANK do shape[#shape + 1], first = #first, first[1] end
  collect(values, check.shape(shape), 1, numbers)
  return tensor.emit("literal", shape, "f32", {}, numbers)
end

---@type nnc.Maker
function making.zeros(...) return tensor.constant(check.shape(...), "f32", 0) end

---@type nnc.Maker
function making.ones(...) return tensor.constant(check.shape(...), "f32", 1) end

--- The i32 numbers from 0 to `count - 1`.
---@type fun(count: integer): nnc.Tensor
function making.arange(count) return tensor.iota({ check.size(count, "the count") }, { 1 }) end

--- Uniform in [0, 1), and fresh in each run.
---@type nnc.Maker
function making.rand(...)
  local shape = check.shape(...)
  if not tensor.trace then
    check.fail("a draw belongs inside a traced function; for fixed random values, initialise an nnc.state")
  end
  return tensor.of_node(shape, "f32", native.uniform(shape))
end

--- Standard normal, by the Box-Muller transform.
---@type nnc.Maker
function making.randn(...)
  return (-2 * (1 - making.rand(...)):log()):sqrt() * (2 * math.pi * making.rand(...)):cos()
end

local EVEN_RANGE = 4096 -- a draw of 24 bits covers this many values evenly to one part in 4096

--- Whole numbers from 0 to `count - 1`.
---@type fun(count: integer, ...: integer|integer[]): nnc.Tensor
function making.randint(count, ...)
  count = check.size(count, "the count")
  local coarse = (making.rand(...) * count):int():minimum(count - 1)
  if count <= EVEN_RANGE then return coarse end
  local smoothed = coarse - making.randint(EVEN_RANGE, ...)
  return smoothed:lt(0):where(smoothed + count, smoothed)
end

--- Draws a class from the softmax of the last axis.
---@type nnc.Unary
function ops.categorical(logits)
  logits = tensor.float(logits, "the logits")
  local gumbel = -(-making.rand(logits.shape):maximum(2 ^ -25):log()):log()
  return (logits + gumbel):argmax(-1)
end

--- In training, zeroes each element with probability `p` and scales the others to keep the mean.
---@type fun(x: nnc.Tensor, p: number): nnc.Tensor
function ops.dropout(x, p)
  x, p = tensor.float(x), check.number(p, "p", 0, 1)
  if p == 0 or not (tensor.trace and tensor.trace.training) then return x end
  return making.rand(x.shape):ge(p):where(x * (p < 1 and 1 / (1 - p) or 0), 0)
end

return making
