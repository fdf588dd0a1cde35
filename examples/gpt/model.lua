-- A small GPT over bytes. It learns from any text, and write.lua then continues a prompt.
--   nnc train examples/gpt/model.lua --data book.txt --steps 2000 --out gpt.safetensors
--   nnc run examples/gpt/write.lua gpt.safetensors "Once upon"
local nnc = require "nnc"
local nn = nnc.nn

local context, width, layers = 64, nnc.args.width or 128, nnc.args.layers or 4

local function block()
  return nn.Module {
    norm1 = nn.LayerNorm(width), attention = nn.MultiheadAttention(width, 4, { causal = true }),
    norm2 = nn.LayerNorm(width),
    mlp = nn.Sequential { nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width) },
    forward = function(self, x)
      x = x + self.attention(self.norm1(x))
      return x + self.mlp(self.norm2(x))
    end,
  }
end

local blocks = {}
for k = 1, layers do blocks[k] = block() end

local net = nn.Module {
  token = nn.Embedding(256, width), position = nnc.init.normal(nnc.param(context, width)),
  blocks = nn.Sequential(blocks), norm = nn.LayerNorm(width), head = nn.Linear(width, 256),
  forward = function(self, bytes) return self.head(self.norm(self.blocks(self.token(bytes) + self.position))) end,
}

local temperature = nnc.setting("temperature", 0.7)

return nnc.model {
  net = net,
  batch = 16,
  inputs = { text = nnc.index(256, context) },
  targets = { following = nnc.index(256, context) },
  loss = function(logits, b) return nnc.loss.cross_entropy(logits, b.following) end,
  optimizer = nnc.optim.adamw { lr = 2e-3, clip_norm = 1, groups = { { match = "norm", weight_decay = 0 } } },
  data = { stride = 7 },
  entries = {
    -- Draws a byte to follow each position.
    sample = { batch = 1, inputs = { text = nnc.index(256, context) }, run = function(b)
      return { drawn = nnc.categorical(net(b.text) / temperature) }
    end },
  },
}
