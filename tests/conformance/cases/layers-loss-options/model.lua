-- Weights, smoothing and ignored labels together, and gradients that reach a target.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module { out = nn.Linear(5, 4), target = nn.Linear(5, 4) }
local weight = nnc.tensor { 1, 2, 0.5, 3 }

return nnc.model {
  net = net,
  batch = 6,
  inputs = { x = nnc.f32(3, 5) },
  targets = { class = nnc.index(4, 3) },
  forward = function(b) return net.out(b.x) end,
  loss = function(out, b)
    local loss, soft = nnc.loss, net.target(b.x):softmax(-1)
    return loss.cross_entropy(out, b.class, { weight = weight, label_smoothing = 0.2, ignore_index = 1 })
      + loss.cross_entropy(out, soft, { weight = weight, label_smoothing = 0.1 })
      + loss.cross_entropy(out, nnc.where(b.class:eq(3), -100, b.class))
      + loss.nll(out:log_softmax(-1), b.class, { weight = weight, reduction = "sum" }) / 50
      + loss.bce_with_logits(out, soft, { pos_weight = weight }) + loss.bce_with_logits(out, soft, { weight = weight })
      + loss.bce(out:sigmoid(), soft, { weight = weight }) + loss.kl_div(out:log_softmax(-1), soft)
  end,
  optimizer = nnc.optim.sgd { lr = 0.05, momentum = 0.5, dampening = 0.3, schedule = nnc.schedule.exponential(0.9) },
}
