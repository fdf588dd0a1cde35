-- A network as FANN's users write them, trained with full-batch rprop on a set from Debian's libfann-doc.
--   nnc train examples/fann.lua -D set=thyroid     (or mushroom, gene, soybean, diabetes)
-- With -D test=no, it does not evaluate the test set after each epoch.
local nnc = require "nnc"
local nn = nnc.nn

local stem = "/usr/share/doc/libfann-dev/examples/datasets/" .. (nnc.args.set or "mushroom")
local file <close> = assert(io.open(stem .. ".train"))
local rows, inputs, outputs = file:read("n", "n", "n")

local net = nn.Sequential {
  nn.Linear(inputs, 32), nn.Activation("sigmoid_symmetric", { steepness = 0.5 }),
  nn.Linear(32, outputs), nn.Activation("sigmoid", { steepness = 0.5 }),
}

return nnc.model {
  net = net,
  batch = rows,
  inputs = { x = nnc.f32(inputs) },
  targets = { y = nnc.f32(outputs) },
  loss = function(out, b) return nnc.loss.bce(out, b.y) end,
  metrics = {
    mse = function(out, b) return nnc.loss.mse(out, b.y) end,
    accuracy = function(out, b) return nnc.metric.accuracy(out, b.y:argmax(-1)) end,
  },
  optimizer = nnc.optim.rprop { lr = 0.01, l1 = 1e-5 }, -- without the penalty, 300 epochs overfit the smaller sets
  data = { train = stem .. ".train", test = nnc.args.test ~= "no" and stem .. ".test" or nil },
  epochs = 300,
}
