-- Products of vectors, matrices and batches that broadcast.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module { vector = nnc.param(4), stack = nnc.param(3, 1, 4, 2), left = nnc.param(5) }

local function forward(b)
  local batched = b.x:reshape(-1, 1, 2, 5, 4):matmul(net.stack)
  local dot = net.vector:matmul(net.vector)
  return nnc.cat({ net.left:matmul(batched):flatten(2), b.x:matmul(net.vector):flatten(2) * dot }, 2)
end

return nnc.model {
  net = net,
  batch = 5,
  inputs = { x = nnc.f32(2, 5, 4) },
  targets = { y = nnc.f32(22) },
  forward = forward,
  loss = function(out, b) return -nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.adagrad {
    lr = 0.1, lr_decay = 0.2, weight_decay = 0.01, maximize = true,
    schedule = nnc.schedule.multistep({ 2, 5 }, 0.5),
  },
}
