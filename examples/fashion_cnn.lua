-- A convolutional network for the Fashion-MNIST images of Debian's dataset-fashion-mnist.
--   nnc train examples/fashion_cnn.lua
local nnc = require "nnc"
local nn = nnc.nn

local folder = "/usr/share/datasets/fashion-mnist/"
local rows, batch, epochs = 60000, 64, 6

local net = nn.Sequential {
  nn.Conv2d(1, 32, 3, { padding = 1 }), nn.ReLU(), nn.MaxPool2d(2),
  nn.Conv2d(32, 64, 3, { padding = 1 }), nn.ReLU(), nn.MaxPool2d(2),
  nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10),
}

return nnc.model {
  net = net,
  batch = batch,
  epochs = epochs,
  inputs = { image = nnc.u8(28, 28) },
  targets = { label = nnc.index(10) },
  forward = function(b) return net(b.image:unsqueeze(2) / 255) end,
  loss = function(logits, b) return nnc.loss.cross_entropy(logits, b.label) end,
  metrics = { accuracy = function(logits, b) return nnc.metric.accuracy(logits, b.label) end },
  optimizer = nnc.optim.adam { lr = 1e-3, schedule = nnc.schedule.cosine(epochs * math.ceil(rows / batch)) },
  data = {
    train = { image = folder .. "train-images-idx3-ubyte.gz", label = folder .. "train-labels-idx1-ubyte.gz" },
    test = { image = folder .. "t10k-images-idx3-ubyte.gz", label = folder .. "t10k-labels-idx1-ubyte.gz" },
  },
}
