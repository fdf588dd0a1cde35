-- Reading and replacing slices, with repeated positions.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Linear(4, 20)

local function forward(b)
  local h = net(b.x):reshape(-1, 4, 5)
  local repeated, distinct = nnc.tensor { 3, 0, 3 }:int(), nnc.tensor { 2, -1, 0 }:int()
  local values, rows = h:narrow(3, 1, 3):sin(), nnc.arange(h.shape[1]):unsqueeze(2)
  local parts = {
    h:index_select(2, repeated), h:index_add(3, repeated, values), h:index_copy(3, repeated, values:detach()),
    h:index_copy(3, distinct % 5, values), h:scatter(3, b.at, values:detach()), h:scatter(3, b.at, 2.0),
    h:scatter(3, h:argsort():narrow(3, 1, 3), values), h:index(1, rows, b.at:select(3, 1) - 2),
    h:index(2, repeated, distinct), h:index_put(2, { repeated, distinct }, values:select(2, 1)),
  }
  for k, part in ipairs(parts) do parts[k] = part:flatten(2):float() end
  local all = nnc.cat(parts, 2)
  return { all = all, y = all:matmul((nnc.arange(all.shape[2] * 3):float():reshape(-1, 3)):sin()) / 20 }
end

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(4), at = nnc.index(5, 4, 3) },
  targets = { y = nnc.f32(3) },
  forward = forward,
  loss = function(out, b) return nnc.loss.mse(out.y, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.02 },
}
