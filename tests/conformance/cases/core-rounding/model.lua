-- Rounding, whole quotients, bits and angles.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Linear(4, 6)

local function forward(b)
  local h, n, d = net(b.x), b.n - 20, 2 * b.d - 7
  local parts = {
    (3 * h):round(), (n / 2):round(), (3 * h):ceil(), (3 * h):trunc(), h // 0.3, h % -0.7, n:float() // 3,
    n // d, n % d, n % 4, n & d, n | d, n ~ d, ~n, (n << b.d) / 16, n >> b.d, nnc.atan2(h, h:flip(2)),
    h:log():isnan(), (n * 100000007 // d) % 11,
  }
  for k, part in ipairs(parts) do parts[k] = part:flatten(2):float() end
  local all = nnc.cat(parts, 2)
  return { all = all, y = all:matmul((nnc.arange(all.shape[2] * 3):float():reshape(-1, 3)):sin()) / 100 }
end

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(4), n = nnc.index(41, 6), d = nnc.index(8, 6) },
  targets = { y = nnc.f32(3) },
  forward = forward,
  loss = function(out, b) return nnc.loss.mse(out.y, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.02 },
}
