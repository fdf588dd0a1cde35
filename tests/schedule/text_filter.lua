-- A convolution over embedded words, whose rows and positions are one axis in memory.
local nnc = require "nnc"
local nn = nnc.nn

return nnc.model {
  net = nn.Sequential {
    nn.Embedding(50, 128), function(x) return x:transpose(2, 3) end, nn.Conv1d(128, 128, tonumber(nnc.args.taps)),
  },
  batch = 8,
  inputs = { x = nnc.index(50, 100) },
  loss = function(out) return out:tanh():mean() end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
