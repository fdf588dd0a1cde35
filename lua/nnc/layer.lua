-- What the layers in nn/ share.
local check = require "nnc.check"
local init = require "nnc.initialisers"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

local layer = {}

--- A parameter that starts uniform within 1 / sqrt(fan), as most of PyTorch's do.
function layer.uniform(shape, fan)
  local bound = 1 / math.sqrt(fan)
  return init.uniform(variable.new("parameter", shape), -bound, bound)
end

--- The input as f32. `pattern` has a size, or a word that stands for any, for each of its axes.
function layer.input(x, pattern, what)
  x = tensor.float(x, what or "the input")
  local fits = #x.shape == #pattern
  for axis, size in ipairs(pattern) do fits = fits and (type(size) == "string" or size == x.shape[axis]) end
  if not fits then
    check.fail("expected %s of %s, found %s", what or "an input", shapes.text(pattern), shapes.text(x.shape))
  end
  return x
end

local SPATIAL_AXES = { { "length" }, { "height", "width" }, { "depth", "height", "width" } }

--- An input of [batch, channels] and `rank` more axes.
function layer.image(x, rank, channels)
  return layer.input(x, shapes.join({ "batch", channels or "channels" }, SPATIAL_AXES[rank]))
end

--- A vector with one element for each channel, ready to broadcast against `x`.
function layer.per_channel(vector, x) return tensor.view(vector, x.shape, shapes.map { 2 }) end

--- Reads PyTorch's option, for code that is carried over.
function layer.batch_first(value, name) check.that(value == nil or value == true, name, "true, always", value) end

return layer
