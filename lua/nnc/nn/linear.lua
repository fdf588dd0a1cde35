local check = require "nnc.check"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.nn
local nn = module.nn

local function forward(self, x) return tensor.operations.linear(x, self.weight, self.bias) end

---@type fun(inputs: integer, outputs: integer, options?: boolean|{ bias: boolean }): nnc.Module
function nn.Linear(inputs, outputs, options)
  inputs, outputs = check.size(inputs, "the number of inputs"), check.size(outputs, "the number of outputs")
  local o = check.options(options, { bias = option.flag(true) }, "bias")
  return module.new("Linear", {
    weight = layer.uniform({ outputs, inputs }, inputs),
    bias = o.bias and layer.uniform({ outputs }, inputs) or nil,
    forward = forward,
  })
end
