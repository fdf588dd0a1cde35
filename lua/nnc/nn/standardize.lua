local check = require "nnc.check"
local module = require "nnc.module"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

---@class nnc.nn
local nn = module.nn

--- Takes one more batch into the statistics, by Welford's method. It starts from the first row, so that a constant
--- column has a deviation of exactly 0.
local function measure(self, x)
  local rows = x:reshape(-1, x.shape[#x.shape])
  local old_mean = self.count:eq(0):where(rows:select(1, 1), self.mean)
  local count, offsets = self.count + rows.shape[1], rows - old_mean
  local mean = old_mean + offsets:sum(1) / count
  local squares = self.squares + (offsets * (rows - mean)):sum(1)
  local trace = tensor.trace
  trace:assign(self.count, count)
  trace:assign(self.squares, squares)
  trace:assign(self.mean, mean)
  trace:assign(self.std, squares:gt(0):where((squares / count):sqrt(), 1))
end

local function ask_for_measuring(self, waiting)
  if waiting and not waiting[self] and not self.mean.variable.frozen then
    waiting[#waiting + 1], waiting[self] = self, true
  end
end

local function forward(self, x)
  local trace, features = tensor.tracing(), self.mean.shape[1]
  x = tensor.float(x, "the input")
  if x.shape[#x.shape] ~= features then
    check.fail("expected an input of [..., %d], found %s", features, shapes.text(x.shape))
  end
  ask_for_measuring(self, trace.to_measure)
  if trace.measured == self then measure(self, x) end
  return (x - self.mean) / self.std
end

--- Subtracts a mean and divides by a deviation, which `nnc train` measures over the training rows before it starts.
---@type fun(features: integer): nnc.Module
function nn.Standardize(features)
  local shape = { check.size(features, "the number of features") }
  return module.new("Standardize", {
    mean = variable.new("buffer", shape), std = variable.new("buffer", shape, 1),
    count = variable.new("state", {}), squares = variable.new("state", shape),
    forward = forward,
  })
end
