-- Sorting, running totals and the composed reductions.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Linear(4, 40)

local function forward(b)
  local flat = net(b.x)
  local h = flat:reshape(-1, 5, 8)
  local sorted, order = h:sort(2, true)
  local best, places = h:topk(3)
  local parts = {
    sorted, order, best, places, (h:topk(2, 2, false)), (flat:topk(35)), b.n:argsort(2),
    h:cumsum(3), h:cumprod(2), b.n:cumsum(2), h:prod(2), h:std(3), h:norm(2), h:norm({ 2, 3 }, true, 1), h:argmin(3),
    h:normalize(), h:normalize { p = 3, dim = -1 },
  }
  for k, part in ipairs(parts) do parts[k] = part:flatten(2):float() end
  local all = nnc.cat(parts, 2)
  return { all = all, y = all:matmul((nnc.arange(all.shape[2] * 3):float():reshape(-1, 3)):sin()) / 30 }
end

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(4), n = nnc.index(3, 7) },
  targets = { y = nnc.f32(3) },
  forward = forward,
  loss = function(out, b) return nnc.loss.mse(out.y, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.02 },
}
