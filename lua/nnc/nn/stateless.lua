-- Layers that only apply a function.
local check = require "nnc.check"
local module = require "nnc.module"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.nn
local nn = module.nn
local ops = tensor.operations

---@return fun(): nnc.Module
local function plain(kind, name)
  return function(options)
    check.options(options, {})
    return module.stateless(kind, ops[name])
  end
end

--- For a function of one option.
---@return fun(option?: number|string|table): nnc.Module
local function tuned(kind, name, option_name, reader)
  return function(options)
    local value = check.options(options, { [option_name] = reader }, option_name)[option_name]
    return module.stateless(kind, function(x) return ops[name](x, value) end)
  end
end

nn.ReLU = plain("ReLU", "relu")
nn.SiLU = plain("SiLU", "silu")
nn.Tanh = plain("Tanh", "tanh")
nn.Sigmoid = plain("Sigmoid", "sigmoid")
nn.ReLU6 = plain("ReLU6", "relu6")
nn.Hardswish = plain("Hardswish", "hardswish")
nn.Hardsigmoid = plain("Hardsigmoid", "hardsigmoid")
nn.Mish = plain("Mish", "mish")
nn.GLU = tuned("GLU", "glu", "dim", option.integer(-1))
nn.LeakyReLU = tuned("LeakyReLU", "leaky_relu", "negative_slope", option.number(0.01))
nn.ELU = tuned("ELU", "elu", "alpha", option.number(1))
nn.GELU = tuned("GELU", "gelu", "approximate", option.choice("none", "tanh"))
nn.Dropout = tuned("Dropout", "dropout", "p", option.number(0.5, 0, 1))

---@type fun(): nnc.Module
function nn.Identity() return module.stateless("Identity", function(x) return x end) end

--- Beyond two axes `dim` must be given, since PyTorch would guess the batch or the channels rather than the last.
---@type fun(options?: integer|{ dim?: integer }): nnc.Module
function nn.Softmax(options)
  local axis = check.options(options, { dim = option.integer() }, "dim").dim
  return module.stateless("Softmax", function(input)
    local x = tensor.float(input, "the input")
    if not axis and #x.shape > 2 then check.fail("needs an axis for %s, as in nn.Softmax(-1)", x) end
    return x:softmax(axis or -1)
  end)
end

--- Joins the axes from `start_dim` (2) to `end_dim` (-1).
---@type fun(options?: integer|{ start_dim?: integer, end_dim?: integer }): nnc.Module
function nn.Flatten(options)
  local o = check.options(options, { start_dim = option.integer(2), end_dim = option.integer(-1) }, "start_dim")
  return module.stateless("Flatten", function(x) return ops.flatten(x, o.start_dim, o.end_dim) end)
end
