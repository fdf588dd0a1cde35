local check = require "nnc.check"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

---@class nnc.nn
local nn = module.nn

--- `x` with mean 0 and variance 1 over the axes, and the mean and the biased variance that it had.
local function normalize(x, axes, eps)
  local mean = x:mean(axes, true)
  local centered = x - mean
  local variance = (centered * centered):mean(axes, true)
  local scale = (variance + eps):rsqrt()
  return tensor.with_gradient(centered * scale, { x }, function(g, y)
    return scale * (g - g:mean(axes, true) - y * (g * y):mean(axes, true))
  end), mean, variance
end

local function new(kind, shape, has_weight, has_bias, forward)
  return module.new(kind, {
    weight = has_weight and variable.new("parameter", shape, 1) or nil,
    bias = has_bias and variable.new("parameter", shape) or nil,
    forward = forward,
  })
end

local function scale_and_shift(self, y)
  if self.weight then y = y * self.weight end
  return self.bias and y + self.bias or y
end

local function scale_and_shift_channels(self, y)
  if self.weight then y = y * layer.per_channel(self.weight, y) end
  return self.bias and y + layer.per_channel(self.bias, y) or y
end

--- The input, which must end in `shape`, and the axes of that end.
local function trailing(x, shape)
  x = tensor.float(x, "the input")
  local first = #x.shape - #shape + 1
  if first < 1 or not shapes.equal(shapes.slice(x.shape, first), shape) then
    check.fail("expected an input of [..., %s], found %s", table.concat(shape, ", "), shapes.text(x.shape))
  end
  return x, shapes.axes(first, #x.shape)
end

---@param options? { eps?: number, elementwise_affine?: boolean, bias?: boolean }
---@return nnc.Module
function nn.LayerNorm(size, options)
  local shape = check.shape(size)
  local o = check.options(options,
    { eps = option.number(1e-5, 0), elementwise_affine = option.flag(true), bias = option.flag(true) }, "eps")
  return new("LayerNorm", shape, o.elementwise_affine, o.elementwise_affine and o.bias, function(self, input)
    local x, axes = trailing(input, shape)
    return scale_and_shift(self, (normalize(x, axes, o.eps)))
  end)
end

---@type fun(size: integer|integer[], options?: { eps?: number, elementwise_affine?: boolean }): nnc.Module
function nn.RMSNorm(size, options)
  local shape = check.shape(size)
  local o = check.options(options, { eps = option.number(2 ^ -23, 0), elementwise_affine = option.flag(true) }, "eps")
  return new("RMSNorm", shape, o.elementwise_affine, false, function(self, input)
    local x, axes = trailing(input, shape)
    local scale = ((x * x):mean(axes, true) + o.eps):rsqrt()
    return scale_and_shift(self, tensor.with_gradient(x * scale, { x }, function(g, y)
      return scale * (g - y * (g * y):mean(axes, true))
    end))
  end)
end

---@type fun(groups: integer, channels: integer, options?: { eps?: number, affine?: boolean }): nnc.Module
function nn.GroupNorm(groups, channels, options)
  groups, channels = check.size(groups, "the groups"), check.size(channels, "the channels")
  if channels % groups ~= 0 then check.fail("%d groups do not divide %d channels", groups, channels) end
  local o = check.options(options, { eps = option.number(1e-5, 0), affine = option.flag(true) }, "eps")
  return new("GroupNorm", { channels }, o.affine, o.affine, function(self, x)
    x = tensor.float(x, "the input")
    if x.shape[2] ~= channels then
      check.fail("expected an input of [batch, %d, ...], found %s", channels, shapes.text(x.shape))
    end
    local grouped = x:reshape(shapes.join({ x.shape[1], groups, channels // groups }, shapes.slice(x.shape, 3)))
    return scale_and_shift_channels(self, normalize(grouped, shapes.axes(3, #grouped.shape), o.eps):reshape(x.shape))
  end)
end

local function normalize_batch(self, x, o)
  local count = shapes.elements(x.shape) // x.shape[2]
  local tracks = self.running_mean ~= nil
  local learns = tracks and tensor.tracing().training and not self.running_mean.variable.frozen
  if tracks and not learns then
    local scale = (self.running_var + o.eps):rsqrt()
    return (x - layer.per_channel(self.running_mean, x)) * layer.per_channel(scale, x)
  end
  if count == 1 then check.fail("%s has one value for each channel, and so no variance", shapes.text(x.shape)) end
  local y, mean, variance = normalize(x, shapes.join({ 1 }, shapes.axes(3, #x.shape)), o.eps)
  local function track(running, measured)
    variable.public.assign(running, (1 - o.momentum) * running + o.momentum * measured:reshape(-1))
  end
  if learns then
    track(self.running_mean, mean)
    track(self.running_var, variance * (count / (count - 1)))
  end
  return y
end

---@class nnc.BatchNormOptions
---@field eps? number
---@field momentum? number
---@field affine? boolean
---@field track_running_stats? boolean

---@return fun(channels: integer, options?: nnc.BatchNormOptions): nnc.Module
local function batch_norm(rank)
  return function(channels, options)
    channels = check.size(channels, "the channels")
    local o = check.options(options, {
      eps = option.number(1e-5, 0), momentum = option.number(0.1, 0, 1), affine = option.flag(true),
      track_running_stats = option.flag(true),
    }, "eps")
    local norm = new(("BatchNorm%dd"):format(rank), { channels }, o.affine, o.affine, function(self, x)
      local is_flat = rank == 1 and #tensor.of(x, "the input").shape ~= 3
      x = is_flat and layer.input(x, { "batch", channels }) or layer.image(x, rank, channels)
      return scale_and_shift_channels(self, normalize_batch(self, x, o))
    end)
    if o.track_running_stats then
      norm.running_mean = variable.new("buffer", { channels })
      norm.running_var = variable.new("buffer", { channels }, 1)
    end
    return norm
  end
end

nn.BatchNorm1d = batch_norm(1)
nn.BatchNorm2d = batch_norm(2)
