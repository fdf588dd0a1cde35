-- Pools with padding, dilation, overhanging windows and ties.
local nnc = require "nnc"
local nn = nnc.nn

local pools = {
  nn.MaxPool2d(3, { stride = 2, ceil_mode = true }),
  nn.MaxPool2d({ 2, 3 }, { stride = 1, padding = 1, dilation = 2 }),
  nn.MaxPool2d(2, { padding = 1, ceil_mode = true }),
  nn.AvgPool2d(3, { stride = 2, padding = 1, ceil_mode = true }),
  nn.AvgPool2d({ 3, 2 }, { padding = 1, count_include_pad = false }),
  nn.AvgPool2d(2, { stride = 3, divisor_override = 3 }),
  nn.AdaptiveAvgPool2d { 3, 5 },
  nn.AdaptiveAvgPool2d { 9, 2 },
}
local net = nn.Module { conv = nn.Conv2d(2, 3, 1), tie = nnc.param(3, 7, 8) }

local function forward(b)
  local h = net.conv(b.x)
  local tied = h:floor():detach() + (net.tie - net.tie:detach())
  local outputs = { pools[1](tied):flatten(2), pools[3](tied):flatten(2) }
  for _, pool in ipairs(pools) do outputs[#outputs + 1] = pool(h):flatten(2) end
  return nnc.cat(outputs, 2)
end

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(2, 7, 8) },
  forward = forward,
  loss = function(out) return (out + nnc.arange(out.shape[2])):sin():mean() end,
  optimizer = nnc.optim.sgd { lr = 1 },
}
