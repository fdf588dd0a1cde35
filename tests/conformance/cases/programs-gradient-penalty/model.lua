-- Second derivatives through every operation that has a gradient rule of its own.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  image = nn.Sequential {
    nn.Conv2d(2, 4, 3, { padding = 1, stride = 2 }), nn.BatchNorm2d(4), nn.GELU(), nn.MaxPool2d(2),
    nn.ConvTranspose2d(4, 4, 2, { stride = 2 }), nn.GroupNorm(2, 4, { affine = false }), nn.ELU(0.7),
  },
  head = nn.Sequential {
    nn.LayerNorm({ 4, 16 }, { bias = false }), nn.GELU("tanh"), nn.Flatten(), nn.Linear(64, 6), nn.RMSNorm(6),
  },
  forward = function(self, x)
    local h = self.image(x):flatten(3)
    return self.head((h:matmul(h:transpose(2, 3)) / 16):softmax(-1):matmul(h))
  end,
}

return nnc.model {
  net = net,
  batch = 4,
  inputs = { x = nnc.f32(2, 8, 8) },
  targets = { y = nnc.index(6) },
  loss = function(out, b)
    local score = nnc.loss.cross_entropy(out, b.y) + nnc.loss.bce_with_logits(out, b.y:one_hot(6))
      + nnc.loss.huber(out, b.y:one_hot(6)) + (out:softplus() + 1):rsqrt():mean() + out:logsumexp(2):mean()
      + (out:log_softmax(2) * out:relu() * out:silu()):mean()
    return (nnc.grad(score, { b.x })[1] ^ 2):sum()
  end,
  optimizer = nnc.optim.sgd { lr = 0.01, clip_norm = 1 },
}
