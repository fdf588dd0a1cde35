-- LoRA on six blocks of a frozen Llama with the sizes of SmolLM2-135M, one sequence at a time.
local nnc = require "nnc"
local nn = nnc.nn

local STEPS, WIDTH, HEAD = 256, 576, 64
local angles = nnc.arange(STEPS):float():unsqueeze(2) * (nnc.arange(HEAD // 2):float() * -0.36):exp()
local cos, sin = angles:cos(), angles:sin()

local function frozen(inputs, outputs) return nn.Linear(inputs, outputs, { bias = false }):freeze() end

local function adapted(inputs, outputs)
  return nn.Module {
    base = frozen(inputs, outputs),
    a = nn.Linear(inputs, 8, { bias = false }), b = nn.Linear(8, outputs, { bias = false }),
    forward = function(self, x) return self.base(x) + self.b(self.a(x)) end,
  }
end

local function heads(x) return x:reshape(x.shape[1], STEPS, -1, HEAD):transpose(2, 3) end

local function rotate(x)
  local a, b = x:chunk(2, -1)
  return nnc.cat({ a * cos - b * sin, b * cos + a * sin }, -1)
end

local function thrice(x)
  return x:unsqueeze(3):expand(x.shape[1], 3, 3, STEPS, HEAD):reshape(x.shape[1], 9, STEPS, HEAD)
end

local function block()
  return nn.Module {
    norm1 = nn.RMSNorm(WIDTH):freeze(), q = adapted(WIDTH, WIDTH), k = frozen(WIDTH, 192), v = adapted(WIDTH, 192),
    o = frozen(WIDTH, WIDTH), norm2 = nn.RMSNorm(WIDTH):freeze(),
    gate = frozen(WIDTH, 1536), up = frozen(WIDTH, 1536), down = frozen(1536, WIDTH),
    forward = function(self, x)
      local h = self.norm1(x)
      local q, k, v = rotate(heads(self.q(h))), thrice(rotate(heads(self.k(h)))), thrice(heads(self.v(h)))
      x = x + self.o(nnc.attention(q, k, v, { causal = true }):transpose(2, 3):reshape(x.shape[1], STEPS, WIDTH))
      h = self.norm2(x)
      return x + self.down(self.gate(h):silu() * self.up(h))
    end,
  }
end

return nnc.model {
  net = nn.Sequential {
    nn.Embedding(49152, WIDTH):freeze(), block(), block(), block(), block(), block(), block(),
    nn.RMSNorm(WIDTH):freeze(), frozen(WIDTH, 49152),
  },
  batch = 1,
  inputs = { x = nnc.index(49152, STEPS) },
  targets = { y = nnc.index(49152, STEPS) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.adamw { lr = 2e-4 },
}
