-- Layers over one axis, which are those over two with a height of 1.
local check = require "nnc.check"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"

---@class nnc.nn
local nn = module.nn

local function one_high(value, name, height, least)
  return { height, option.required(option.per_axis(1, nil, least))(value, name)[1] }
end

local HEIGHTS = { stride = 1, dilation = 1, padding = 0, output_padding = 0 }

local function options_one_high(options, lone)
  local o = type(options) == "number" and lone and { [lone] = options } or options
  o = option.merge(check.that(o == nil or check.is_plain(o), "the options", "a table", o) or {})
  for name, height in pairs(HEIGHTS) do o[name] = o[name] and one_high(o[name], name, height, height) end
  return o
end

local function as_image(x) return layer.image(x, 1):unsqueeze(3) end

local function along_width(kind, flat)
  return module.stateless(kind, function(x) return flat:forward(as_image(x)):squeeze(3) end)
end

---@type nnc.Pool
function nn.AvgPool1d(kernel, options)
  local o = options_one_high(options, "stride")
  return along_width("AvgPool1d", nn.AvgPool2d(one_high(kernel, "the kernel size", 1, 1), o))
end

---@type fun(size: integer): nnc.Module
function nn.AdaptiveAvgPool1d(size)
  return along_width("AdaptiveAvgPool1d", nn.AdaptiveAvgPool2d(one_high(size, "the output size", 1, 1)))
end

---@type nnc.Convolution
function nn.ConvTranspose1d(inputs, outputs, kernel, options)
  local o = options_one_high(options)
  local flat = nn.ConvTranspose2d(inputs, outputs, one_high(kernel, "the kernel size", 1, 1), o)
  local shape = flat.weight.shape
  return module.new("ConvTranspose1d", {
    weight = layer.uniform({ shape[1], shape[2], shape[4] }, shape[2] * shape[4]),
    bias = flat.bias,
    forward = function(self, x)
      return as_image(x):conv_transpose2d(self.weight:unsqueeze(3), self.bias, o):squeeze(3)
    end,
  })
end
