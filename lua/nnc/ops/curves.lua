-- Elementwise functions that are composed of the others.
local check = require "nnc.check"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations
local float = tensor.float

---@type nnc.Unary
function ops.isnan(x) return ops.ne(x, x) end

--- As in PyTorch, no gradient passes at either bound.
---@type nnc.Unary
function ops.relu6(x)
  x = float(x)
  return x:ge(6):where(6, x:relu())
end

---@type nnc.Unary
function ops.hardsigmoid(x) return (float(x) + 3):relu6() / 6 end

---@type nnc.Unary
function ops.hardswish(x) return x * ops.hardsigmoid(x) end

---@type nnc.Unary
function ops.mish(x) return x * ops.softplus(x):tanh() end

--- The first half of an axis (-1), gated by the second.
---@type fun(x: nnc.Tensor, axis?: integer): nnc.Tensor
function ops.glu(x, axis)
  x = float(x)
  axis = check.axis(axis or -1, x.shape)
  check.that(x.shape[axis] % 2 == 0, "the size of axis " .. axis, "even", x.shape[axis])
  local value, gate = x:chunk(2, axis)
  return value * gate:sigmoid()
end

local ARCTANGENT_TERMS = 8 -- within tan(pi / 8) of 0, the next is below 2e-8

--- By Taylor's series, about 0 or about 1, for `t` from 0 to 1.
local function arctangent(t)
  local is_upper = t:gt(math.tan(math.pi / 8))
  local u, sum = is_upper:where((t - 1) / (t + 1), t), 0
  for k = ARCTANGENT_TERMS, 1, -1 do sum = 1 / (2 * k - 1) - u * u * sum end
  return u * sum + is_upper * (math.pi / 4)
end

--- Minus zero too.
local function is_negative(x) return x:eq(0):where(1 / x, x):lt(0) end

---@type fun(y: nnc.Value, x: nnc.Value): nnc.Tensor
function ops.atan2(y, x)
  local shape = ops.add(y, x).shape
  y, x = tensor.broadcast(float(y), shape), tensor.broadcast(float(x), shape)
  local height, width = y:abs(), x:abs()
  local angle = arctangent(height:eq(width):where(height:gt(0), height:minimum(width) / height:maximum(width)))
  angle = height:gt(width):where(math.pi / 2 - angle, angle)
  angle = is_negative(x):where(math.pi - angle, angle)
  return tensor.with_gradient(is_negative(y):where(-angle, angle), { y, x }, function(g)
    local squares = x * x + y * y
    local scaled = g / squares:eq(0):where(1, squares)
    return scaled * x, -scaled * y
  end)
end
