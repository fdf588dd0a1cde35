-- GPT-2, with the names and shapes of the published files, so that it reads distilgpt2's model.safetensors as it is.
-- The data are token ids, `tokens` and `following`, each [rows, steps].
--   nnc predict examples/gpt2.lua --weights model.safetensors --data tokens.safetensors --out logits.npy
--   nnc train examples/gpt2.lua --weights model.safetensors --data tokens.safetensors --out tuned.safetensors
local nnc = require "nnc"
local nn = nnc.nn

local args = nnc.args
local layers, width, heads = args.layers or 6, args.width or 768, args.heads or 12
local vocabulary, positions, steps = args.vocabulary or 50257, args.positions or 1024, args.steps or 32

-- GPT-2 stores a weight as [inputs, outputs].
local function dense(inputs, outputs)
  return nn.Module {
    weight = nnc.init.normal(nnc.param(inputs, outputs), 0, 0.02), bias = nnc.param(outputs),
    forward = function(self, x) return x:matmul(self.weight) + self.bias end,
  }
end

local function by_head(x) return x:reshape(-1, steps, heads, width // heads):transpose(2, 3) end

local function attention()
  return nn.Module {
    c_attn = dense(width, 3 * width), c_proj = dense(width, width),
    bias = nnc.state(1, 1, positions, positions), -- the file holds a causal mask, which nothing here reads
    forward = function(self, x)
      local q, k, v = self.c_attn(x):chunk(3, -1)
      local mixed = nnc.attention(by_head(q), by_head(k), by_head(v), { causal = true })
      return self.c_proj(mixed:transpose(2, 3):flatten(3))
    end,
  }
end

local function block()
  return nn.Module {
    ln_1 = nn.LayerNorm(width), attn = attention(),
    ln_2 = nn.LayerNorm(width), mlp = { c_fc = dense(width, 4 * width), c_proj = dense(4 * width, width) },
    forward = function(self, x)
      x = x + self.attn(self.ln_1(x))
      return x + self.mlp.c_proj(self.mlp.c_fc(self.ln_2(x)):gelu("tanh"))
    end,
  }
end

local blocks = {}
for k = 1, layers do blocks[k] = block() end

local transformer = nn.Module {
  wte = nn.Embedding(vocabulary, width), wpe = nn.Embedding(positions, width),
  h = nn.Sequential(blocks), ln_f = nn.LayerNorm(width),
  forward = function(self, tokens)
    return self.ln_f(self.h(self.wte(tokens) + self.wpe.weight:narrow(1, 1, steps))):linear(self.wte.weight)
  end,
}
nnc.init.normal(transformer.wte.weight, 0, 0.02)
nnc.init.normal(transformer.wpe.weight, 0, 0.02)

return nnc.model {
  net = nn.Module { transformer = transformer },
  batch = 2,
  inputs = { tokens = nnc.index(vocabulary, steps) },
  targets = { following = nnc.index(vocabulary, steps) },
  forward = function(b) return { logits = transformer(b.tokens) } end,
  loss = function(out, b) return nnc.loss.cross_entropy(out.logits, b.following) end,
  optimizer = nnc.optim.adamw { lr = 5e-5, clip_norm = 1 },
}
