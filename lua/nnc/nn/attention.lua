local check = require "nnc.check"
local init = require "nnc.initialisers"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

---@class nnc.nn
local nn = module.nn

local attention_options = {
  causal = option.flag(false), bias = option.flag(true), dropout = option.number(0, 0, 1),
  batch_first = layer.batch_first,
}

local call_readers = {
  memory = option.any, values = option.any, mask = option.any, bias = option.any, causal = option.flag(false),
}

--- The queries, keys and values. Of a single sequence, they are one product.
local function project(self, x, memory, values)
  if not memory and not values then return x:linear(self.in_proj_weight, self.in_proj_bias):chunk(3, 3) end
  local rows, _, width = table.unpack(x.shape)
  memory = layer.input(memory or x, { rows, "steps", width }, "a memory")
  values = layer.input(values or memory, memory.shape, "values")
  local weights, biases = { self.in_proj_weight:chunk(3) }, self.in_proj_bias and { self.in_proj_bias:chunk(3) } or {}
  return x:linear(weights[1], biases[1]), memory:linear(weights[2], biases[2]), values:linear(weights[3], biases[3])
end

--- Attention over [batch, steps, width]. A call may add `{ memory, values, mask, bias, causal }`. The keys come from
--- `memory`, or else the input, and so do the values unless they are given. The others are those of nnc.attention.
---@param options? { causal?: boolean, bias?: boolean, dropout?: number }
---@return nnc.Module
function nn.MultiheadAttention(width, heads, options)
  width, heads = check.size(width, "the width"), check.size(heads, "the number of heads")
  if width % heads ~= 0 then check.fail("%d heads do not divide the width %d", heads, width) end
  local o = check.options(options, attention_options)

  local function forward(self, x, call_options)
    if tensor.is(call_options) then check.fail("expected one input; give another as { memory = ... }") end
    local call = check.options(call_options, call_readers)
    local function by_head(part) return part:reshape(part.shape[1], -1, heads, width // heads):transpose(2, 3) end
    local q, k, v = project(self, layer.input(x, { "batch", "steps", width }), call.memory, call.values)
    local mixed = by_head(q):attention(by_head(k), by_head(v),
      { causal = o.causal or call.causal, mask = call.mask, bias = call.bias, dropout = o.dropout })
    return self.out_proj(mixed:transpose(2, 3):flatten(3))
  end

  local out_proj = nn.Linear(width, width, o.bias)
  if o.bias then init.zeros(out_proj.bias) end
  return module.new("MultiheadAttention", {
    in_proj_weight = init.xavier_uniform(variable.new("parameter", { 3 * width, width })),
    in_proj_bias = o.bias and variable.new("parameter", { 3 * width }) or nil,
    out_proj = out_proj,
    forward = forward,
  })
end
