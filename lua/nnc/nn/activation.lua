-- FANN's activation functions.
local check = require "nnc.check"
local module = require "nnc.module"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.nn
local nn = module.nn

local STEPWISE_LEVELS = { -0.99, -0.9, -0.5, 0.5, 0.9, 0.99 }

local function inverse_tanh(y) return math.log((1 + y) / (1 - y)) / 2 end

--- Straight lines through six points of tanh, and -1 and 1 beyond them, with the derivative of tanh.
local function stepwise_tanh(u)
  local levels = STEPWISE_LEVELS
  local value = u:lt(inverse_tanh(levels[1])):where(-1, u)
  for k = 1, #levels - 1 do
    local from, to = inverse_tanh(levels[k]), inverse_tanh(levels[k + 1])
    value = u:ge(from):where(levels[k] + (u - from) * ((levels[k + 1] - levels[k]) / (to - from)), value)
  end
  value = u:ge(inverse_tanh(levels[#levels])):where(1, value)
  local smooth = u:tanh()
  return value:detach() + (smooth - smooth:detach())
end

local function threshold(u) return tensor.with_gradient(u:ge(0):float(), { u }, function(g) return 0 * g end) end

local functions = {
  linear = function(u) return u end,
  threshold = threshold,
  threshold_symmetric = function(u) return 2 * threshold(u) - 1 end,
  sigmoid = function(u) return (2 * u):sigmoid() end,
  sigmoid_symmetric = function(u) return u:tanh() end,
  sigmoid_stepwise = function(u) return 0.5 * stepwise_tanh(u) + 0.5 end,
  sigmoid_symmetric_stepwise = stepwise_tanh,
  gaussian = function(u) return (-u ^ 2):exp() end,
  gaussian_symmetric = function(u) return 2 * (-u ^ 2):exp() - 1 end,
  elliot = function(u) return 0.5 * u / (1 + u:abs()) + 0.5 end,
  elliot_symmetric = function(u) return u / (1 + u:abs()) end,
  linear_piece = function(u) return u:clamp(0, 1) end,
  linear_piece_symmetric = function(u) return u:clamp(-1, 1) end,
  sin = function(u) return 0.5 * u:sin() + 0.5 end,
  sin_symmetric = function(u) return u:sin() end,
  cos = function(u) return 0.5 * u:cos() + 0.5 end,
  cos_symmetric = function(u) return u:cos() end,
  relu = function(u) return u:relu() end,
  leaky_relu = function(u) return u:leaky_relu() end,
}

local function read_steepness(value, name) return tensor.is(value) and value or check.number(value, name) end

--- Applies one of FANN's functions to `steepness * x`. The steepness may be a tensor, with one for each neuron.
---@type fun(name: string, options?: number|{ steepness: nnc.Value }): nnc.Module
function nn.Activation(name, options)
  local apply = check.member("activation", name, functions)
  local steepness = check.options(options, { steepness = option.new(1, read_steepness) }, "steepness").steepness
  return module.stateless("Activation", function(x)
    x = tensor.float(x, "the input")
    return apply(steepness == 1 and x or x * steepness)
  end)
end
