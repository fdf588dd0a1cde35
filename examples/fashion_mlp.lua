-- Classifies the Fashion-MNIST images of Debian's dataset-fashion-mnist.
--   nnc train examples/fashion_mlp.lua
local nnc = require "nnc"
local nn = nnc.nn

local folder = nnc.args.folder or "/usr/share/datasets/fashion-mnist"
local rows, batch, epochs = 60000, 128, 10

local function files(set)
  return {
    image = ("%s/%s-images-idx3-ubyte.gz"):format(folder, set),
    label = ("%s/%s-labels-idx1-ubyte.gz"):format(folder, set),
  }
end

local net = nn.Sequential {
  nn.Flatten(),
  nn.Linear(784, 256), nn.ReLU(),
  nn.Linear(256, 128), nn.ReLU(),
  nn.Linear(128, 10),
}

return nnc.model {
  net = net,
  batch = batch,
  inputs = { image = nnc.u8(28, 28) },
  targets = { label = nnc.index(10) },
  forward = function(b) return net(b.image / 255) end,
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.label) end,
  metrics = { accuracy = function(out, b) return nnc.metric.accuracy(out, b.label) end },
  optimizer = nnc.optim.adam { lr = 1e-3, schedule = nnc.schedule.cosine(epochs * math.ceil(rows / batch)) },
  data = { train = files "train", test = files "t10k" },
  epochs = epochs,
}
