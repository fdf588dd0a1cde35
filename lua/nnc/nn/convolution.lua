local check = require "nnc.check"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local window = require "nnc.window"

---@class nnc.nn
local nn = module.nn

--- One contraction. Its loops are the row, the group if there are several, the output channel, the window, and then
--- the reduced ones: the place in the kernel, and the input channel.
local function convolve(x, weight, geometry, groups)
  local outputs, inputs = weight.shape[1] // groups, weight.shape[2]
  local counts = window.counts(geometry, x.shape)
  local channels = groups == 1 and { outputs } or outputs == 1 and { groups } or { groups, outputs }
  local shape = shapes.join({ x.shape[1] }, channels, counts)
  local input_axis = #shape + #counts + 1
  local x_map = { { 1 }, { [2] = groups > 1 and inputs or 0, [input_axis] = 1 } }
  local weight_map = { #channels == 1 and { [2] = 1 } or { [2] = outputs, [3] = 1 }, { [input_axis] = 1 } }
  for k = 1, #counts do
    x_map[k + 2] = window.coordinate(geometry, k, 1 + #channels + k, #shape + k)
    weight_map[k + 2] = { [#shape + k] = 1 }
  end
  local y = tensor.contract(shape, shapes.join(geometry.kernel, { inputs }), x, x_map, weight, weight_map)
  return y:reshape(shapes.join({ x.shape[1], weight.shape[1] }, counts))
end

--- The padded input, and the geometry that is left.
local function pad_with(mode, x, geometry)
  local none = {}
  for k, before in ipairs(geometry.before) do
    x, none[k] = x:pad(k + 2, before, geometry.after[k], { mode = mode }), 0
  end
  return x, option.merge(geometry, { before = none, after = none })
end

local function read_geometry(rank, kernel, o)
  local geometry = { stride = o.stride, dilation = o.dilation }
  geometry.kernel = option.required(option.per_axis(rank, nil, 1))(kernel, "the kernel size")
  if o.padding ~= "same" then
    geometry.before = option.per_axis(rank, 0, 0)(o.padding ~= "valid" and o.padding or nil, "padding")
    geometry.after = geometry.before
    return geometry
  end
  geometry.before, geometry.after = {}, {}
  for k = 1, rank do
    check.that(o.stride[k] == 1, "the stride", "1 with padding 'same'", o.stride[k])
    geometry.before[k], geometry.after[k] = (window.span(geometry, k) - 1) // 2, window.span(geometry, k) // 2
  end
  return geometry
end

local function read_options(rank, inputs, outputs, options, more)
  local o = check.options(options, option.merge({
    stride = option.per_axis(rank, 1, 1), dilation = option.per_axis(rank, 1, 1), padding = option.any,
    groups = option.integer(1, 1), bias = option.flag(true),
  }, more))
  o.inputs, o.outputs = check.size(inputs, "the input channels"), check.size(outputs, "the output channels")
  if o.inputs % o.groups ~= 0 or o.outputs % o.groups ~= 0 then
    check.fail("%d groups do not divide both %d input and %d output channels", o.groups, o.inputs, o.outputs)
  end
  return o
end

local function new(kind, weight_shape, o, apply)
  local fan = shapes.elements(shapes.slice(check.limits(weight_shape), 2))
  return module.new(kind, {
    weight = layer.uniform(weight_shape, fan),
    bias = o.bias and layer.uniform({ o.outputs }, fan) or nil,
    forward = function(self, x)
      local weight = layer.input(self.weight, weight_shape, "a weight")
      local y = apply(layer.image(x, #weight_shape - 2, o.inputs), weight)
      return self.bias and y + layer.per_channel(self.bias, y) or y
    end,
  })
end

---@class nnc.ConvolutionOptions
---@field stride? integer|integer[]
---@field padding? integer|integer[]|"same"|"valid"
---@field dilation? integer|integer[]
---@field groups? integer
---@field bias? boolean
---@field padding_mode? "zeros"|"reflect"|"replicate"|"circular"
---@field output_padding? integer|integer[] of a transposed convolution

---@alias nnc.Convolution
---| fun(inputs: integer, outputs: integer, kernel: integer|integer[], options?: nnc.ConvolutionOptions): nnc.Module

---@return nnc.Convolution
local function convolution(rank)
  return function(inputs, outputs, kernel, options)
    local o = read_options(rank, inputs, outputs, options,
      { padding_mode = option.choice("zeros", "reflect", "replicate", "circular") })
    local geometry = read_geometry(rank, kernel, o)
    local weight_shape = shapes.join({ o.outputs, o.inputs // o.groups }, geometry.kernel)
    return new(("Conv%dd"):format(rank), weight_shape, o, function(x, weight)
      if o.padding_mode == "zeros" then return convolve(x, weight, geometry, o.groups) end
      local padded, rest = pad_with(o.padding_mode, x, geometry)
      return convolve(padded, weight, rest, o.groups)
    end)
  end
end

nn.Conv1d = convolution(1)
nn.Conv2d = convolution(2)
nn.Conv3d = convolution(3)

--- The gradient of a convolution by its input, with `x` as the error at its output.
local function convolve_transposed(x, weight, geometry, o)
  local shape, after = { x.shape[1], o.outputs }, {}
  for k, padding in ipairs(geometry.before) do
    local size = (x.shape[k + 2] - 1) * o.stride[k] - 2 * padding + window.span(geometry, k) + o.output_padding[k]
    shape[k + 2], after[k] = check.size(size, "the size of the output"), padding - o.output_padding[k]
  end
  local image = tensor.constant(shape, "f32", 0)
  local convolved = convolve(image, weight, option.merge(geometry, { after = after }), o.groups)
  return tensor.differentiate(convolved, { image }, x)[1] or image
end

---@type nnc.Convolution
function nn.ConvTranspose2d(inputs, outputs, kernel, options)
  local o = read_options(2, inputs, outputs, options, {
    padding = option.per_axis(2, 0, 0), output_padding = option.per_axis(2, 0, 0), padding_mode = option.choice "zeros",
  })
  for k, extra in ipairs(o.output_padding) do
    check.that(extra < math.max(o.stride[k], o.dilation[k]), "output_padding", "below the stride or dilation", extra)
  end
  local geometry = read_geometry(2, kernel, o)
  local weight_shape = shapes.join({ o.inputs, o.outputs // o.groups }, geometry.kernel)
  return new("ConvTranspose2d", weight_shape, o, function(x, weight)
    return convolve_transposed(x, weight, geometry, o)
  end)
end
