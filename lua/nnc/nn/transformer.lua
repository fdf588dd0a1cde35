local arguments = require "nnc.arguments"
local check = require "nnc.check"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.nn
local nn = module.nn
local ops = tensor.operations

local function read_activation(value)
  return type(value) == "function" and value or check.member("activation", value, { relu = ops.relu, gelu = ops.gelu })
end

local parameters = {
  { "dim_feedforward", option.integer(2048, 1) }, { "dropout", option.number(0.1, 0, 1) },
  { "activation", option.new("relu", read_activation) }, { "layer_norm_eps", option.number(1e-5, 0) },
  { "batch_first", layer.batch_first }, { "norm_first", option.flag(false) }, { "bias", option.flag(true) },
}

--- `attend(self, ...)` gives a function for each of the `attentions`. Each of those, and then the feed-forward
--- network, is a residual branch with a norm of its own.
---@return fun(width: integer, heads: integer, ...: any): nnc.Module
local function transformer_layer(kind, attentions, attend)
  return function(width, heads, ...)
    local o, fields = arguments(parameters, ...), {}
    for _, name in ipairs(attentions) do
      fields[name] = nn.MultiheadAttention(width, heads, { dropout = o.dropout, bias = o.bias })
    end
    fields.linear1 = nn.Linear(width, o.dim_feedforward, o.bias)
    fields.linear2 = nn.Linear(o.dim_feedforward, width, o.bias)
    for k = 1, #attentions + 1 do
      fields["norm" .. k] = nn.LayerNorm(width, { eps = o.layer_norm_eps, bias = o.bias })
    end
    function fields:forward(x, ...)
      local branches = { attend(self, ...) }
      table.insert(branches, function(h) return self.linear2(o.activation(self.linear1(h)):dropout(o.dropout)) end)
      for k, branch in ipairs(branches) do
        local norm = self["norm" .. k]
        x = o.norm_first and x + branch(norm(x)):dropout(o.dropout) or norm(x + branch(x):dropout(o.dropout))
      end
      return x
    end
    return module.new(kind, fields)
  end
end

local self_options = { mask = option.any, bias = option.any, causal = option.flag(false) }
local decoder_options = option.merge(self_options, { memory_mask = option.any, memory_bias = option.any })

local function self_attention(self, o)
  return function(h) return self.self_attn(h, { mask = o.mask, bias = o.bias, causal = o.causal }) end
end

--- `encoder(x, { mask, bias, causal })`
nn.TransformerEncoderLayer = transformer_layer("TransformerEncoderLayer", { "self_attn" }, function(self, options)
  return self_attention(self, check.options(options, self_options))
end)

--- `decoder(x, memory, { mask, bias, causal, memory_mask, memory_bias })`
nn.TransformerDecoderLayer = transformer_layer("TransformerDecoderLayer", { "self_attn", "multihead_attn" },
  function(self, memory, options)
    local o = check.options(options, decoder_options)
    local across = { memory = tensor.float(memory, "the memory"), mask = o.memory_mask, bias = o.memory_bias }
    return self_attention(self, o), function(h) return self.multihead_attn(h, across) end
  end)
