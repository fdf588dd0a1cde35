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

--- Self-attention over [batch, steps, width]. A call may add `{ mask = ... }`, which keeps the keys where it is not 0
--- and broadcasts to [batch, heads, steps, steps].
---@param options? { causal?: boolean, bias?: boolean, dropout?: number }
---@return nnc.Module
function nn.MultiheadAttention(width, heads, options)
  width, heads = check.size(width, "the width"), check.size(heads, "the number of heads")
  if width % heads ~= 0 then check.fail("%d heads do not divide the width %d", heads, width) end
  local o = check.options(options, attention_options)

  local function forward(self, x, call_options)
    if tensor.is(call_options) then check.fail("expected one input; for several, use nnc.attention") end
    local mask = check.options(call_options, { mask = option.any }).mask
    x = layer.input(x, { "batch", "steps", width })
    local projected = x:linear(self.in_proj_weight, self.in_proj_bias)
    local function by_head(part) return part:reshape(x.shape[1], x.shape[2], heads, width // heads):transpose(2, 3) end
    local q, k, v = projected:chunk(3, 3)
    local mixed = by_head(q):attention(by_head(k), by_head(v), { causal = o.causal, mask = mask, dropout = o.dropout })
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
