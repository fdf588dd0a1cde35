local check = require "nnc.check"
local module = require "nnc.module"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

---@class nnc.nn
local nn = module.nn

--- Adds `term` to a sum whose `carry` keeps what rounding has left out, by Kahan's method. Returns the new sum.
local function add(sum, carry, term)
  local trace, old, corrected = tensor.trace, tensor.resolve(sum), term + carry
  local new = old + corrected
  trace:assign(carry, corrected - (new - old))
  trace:assign(sum, new)
  return new
end

--- Takes one more batch into the statistics, by Chan's method, and leaves out the values that are not finite. A column
--- starts from one of its own values, so that a constant one has a deviation of exactly 0.
local function measure(self, x)
  local trace, carries = tensor.trace, self.carries
  local rows = x:reshape(-1, x.shape[#x.shape])
  local is_finite = rows:abs():lt(math.huge)
  local earlier, added = (self.count - self.skipped) + carries.count, is_finite:float():sum(1)
  local count = (earlier + added):maximum(1)
  trace:assign(self.mean, (earlier:eq(0) * added:gt(0)):where(is_finite:where(rows, -math.huge):max(1), self.mean))

  local offsets = is_finite:where((rows - self.mean) - carries.mean, 0)
  local shift = offsets:sum(1) / added:maximum(1)
  local spread = (is_finite:where(offsets - shift, 0) ^ 2):sum(1) + shift ^ 2 * (added * (earlier / count))
  add(self.mean, carries.mean, shift * (added / count))
  add(self.count, carries.count, rows.shape[1])
  trace:assign(self.skipped, self.skipped + (rows.shape[1] - added))
  local squares = add(self.squares, carries.squares, spread)
  trace:assign(self.std, squares:eq(0):where(1, (squares / count):sqrt()))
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
    count = variable.new("state", {}), squares = variable.new("state", shape), skipped = variable.transient(shape),
    carries = { mean = variable.transient(shape), count = variable.transient {}, squares = variable.transient(shape) },
    forward = forward,
  })
end
