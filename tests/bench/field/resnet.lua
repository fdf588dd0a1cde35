-- ResNet-20 on CIFAR-sized images.
local nnc = require "nnc"
local nn = nnc.nn

local function unit(inputs, outputs, kernel, stride)
  return nn.Sequential {
    nn.Conv2d(inputs, outputs, kernel, { stride = stride, padding = kernel // 2, bias = false }),
    nn.BatchNorm2d(outputs),
  }
end

local function block(inputs, outputs, stride)
  return nn.Module {
    first = unit(inputs, outputs, 3, stride), second = unit(outputs, outputs, 3, 1),
    shortcut = stride > 1 and unit(inputs, outputs, 1, stride) or nil,
    forward = function(self, x)
      return (self.second(self.first(x):relu()) + (self.shortcut and self.shortcut(x) or x)):relu()
    end,
  }
end

local net = nn.Sequential {
  unit(3, 16, 3, 1), nn.ReLU(), block(16, 16, 1), block(16, 16, 1), block(16, 16, 1),
  block(16, 32, 2), block(32, 32, 1), block(32, 32, 1), block(32, 64, 2), block(64, 64, 1), block(64, 64, 1),
  function(x) return x:mean({ 3, 4 }) end, nn.Linear(64, 10),
}

return nnc.model {
  net = net,
  batch = 32,
  inputs = { x = nnc.f32(3, 32, 32) },
  targets = { y = nnc.index(10) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 0.01, momentum = 0.9, weight_decay = 5e-4 },
}
