-- Layers as functions of given weights, as torch.nn.functional has them. Each lends them to a layer that it makes.
local check = require "nnc.check"
local module = require "nnc.module"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations
local nn = module.nn

--- It is made outside the trace, where initialising its own parameters is no assignment.
local function made_aside(kind, ...)
  local trace = tensor.tracing()
  local _ <close> = setmetatable({}, { __close = function() tensor.trace = trace end })
  tensor.trace = nil
  return nn[kind](...)
end

local function lend(layer, weight, bias)
  for name, given in pairs { weight = weight or false, bias = bias or false } do
    layer[name] = given and check.same_shape(tensor.float(given, "the " .. name), layer[name], "the " .. name) or nil
  end
  return layer
end

---@return fun(x: nnc.Tensor, weight: nnc.Tensor, bias?: nnc.Tensor, options?: nnc.ConvolutionOptions): nnc.Tensor
local function convolution(kind, rank)
  return function(x, weight, bias, options)
    local shape = check.that(tensor.is(weight) and #weight.shape == rank + 2, "the weight",
      ("a tensor of %d axes"):format(rank + 2), weight).shape
    local whole, grouped = shape[1], shape[2] * check.size(check.is_plain(options) and options.groups or 1, "groups")
    local inputs, outputs = grouped, whole
    if kind:find "Transpose" then inputs, outputs = whole, grouped end
    return lend(made_aside(kind, inputs, outputs, shapes.slice(shape, 3), options), weight, bias):forward(x)
  end
end

ops.conv1d = convolution("Conv1d", 1)
ops.conv2d = convolution("Conv2d", 2)
ops.conv3d = convolution("Conv3d", 3)
ops.conv_transpose1d = convolution("ConvTranspose1d", 1)
ops.conv_transpose2d = convolution("ConvTranspose2d", 2)

---@type fun(x: nnc.Tensor, size: integer|integer[], weight?: nnc.Tensor, bias?: nnc.Tensor, eps?: number): nnc.Tensor
function ops.layer_norm(x, size, weight, bias, eps) return lend(nn.LayerNorm(size, eps), weight, bias):forward(x) end

---@type fun(x: nnc.Tensor, size: integer|integer[], weight?: nnc.Tensor, eps?: number): nnc.Tensor
function ops.rms_norm(x, size, weight, eps) return lend(nn.RMSNorm(size, eps), weight):forward(x) end

local function channels_of(x)
  return check.that(tensor.is(x) and x.shape[2], "the input", "a tensor of [batch, channels, ...]", x).shape[2]
end

---@type fun(x: nnc.Tensor, groups: integer, weight?: nnc.Tensor, bias?: nnc.Tensor, eps?: number): nnc.Tensor
function ops.group_norm(x, groups, weight, bias, eps)
  return lend(nn.GroupNorm(groups, channels_of(x), eps), weight, bias):forward(x)
end

--- As the layer does, it updates the states `mean` and `variance` in training, and uses them otherwise.
---@param options? { eps?: number, momentum?: number }
---@return nnc.Tensor
function ops.batch_norm(x, mean, variance, weight, bias, options)
  local channels = channels_of(x)
  local layer = lend(nn[#x.shape == 4 and "BatchNorm2d" or "BatchNorm1d"](channels, options), weight, bias)
  for _, state in ipairs(mean and { mean, variance or false } or {}) do
    check.that(tensor.is(state) and state.variable, "each running statistic", "a state", state)
  end
  layer.running_mean, layer.running_var = mean, variance
  return layer:forward(#x.shape > 4 and x:flatten(3) or x):reshape(x.shape)
end

---@return fun(x: nnc.Tensor, size: integer|integer[], options?: nnc.PoolOptions): nnc.Tensor
local function pool(kind) return function(x, ...) return nn[kind](...):forward(x) end end

ops.max_pool1d = pool "MaxPool1d"
ops.max_pool2d = pool "MaxPool2d"
ops.avg_pool1d = pool "AvgPool1d"
ops.avg_pool2d = pool "AvgPool2d"
ops.adaptive_avg_pool1d = pool "AdaptiveAvgPool1d"
ops.adaptive_avg_pool2d = pool "AdaptiveAvgPool2d"
