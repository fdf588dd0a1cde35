-- Every kind of padding, and a transposed convolution with all its options.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Sequential {
  nn.Conv2d(2, 4, { 4, 3 }, { padding = "same", dilation = { 1, 2 } }), nn.Tanh(),
  nn.Conv2d(4, 8, 3, { padding = 2, padding_mode = "reflect", groups = 4 }),
  nn.Conv2d(8, 4, 3, { padding = { 2, 1 }, padding_mode = "replicate", stride = 2, groups = 4 }), nn.Tanh(),
  nn.Conv2d(4, 4, 2, { padding = "same", padding_mode = "circular" }),
  nn.ConvTranspose2d(4, 6, 3, { stride = { 3, 2 }, padding = 1, output_padding = { 2, 1 }, dilation = 2, groups = 2 }),
  nn.ConvTranspose2d(6, 2, 2, { dilation = 3, output_padding = 2, bias = false }),
  nn.Conv2d(2, 1, 3, { padding = "valid", stride = 4 }),
}

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(2, 5, 6) },
  loss = function(out) return ((out - 1) ^ 2):mean() end,
  optimizer = nnc.optim.sgd { lr = 0.05 },
}
