-- The first half of MobileNetV2, on 96-pixel images.
local nnc = require "nnc"
local nn = nnc.nn

local function unit(inputs, outputs, kernel, stride, groups)
  local options = { stride = stride, padding = kernel // 2, groups = groups, bias = false }
  return nn.Sequential { nn.Conv2d(inputs, outputs, kernel, options), nn.BatchNorm2d(outputs) }
end

local function block(inputs, outputs, stride)
  local wide = 6 * inputs
  return nn.Module {
    widen = unit(inputs, wide, 1, 1, 1), filter = unit(wide, wide, 3, stride, wide),
    narrow = unit(wide, outputs, 1, 1, 1),
    forward = function(self, x)
      local y = self.narrow(self.filter(self.widen(x):clamp(0, 6)):clamp(0, 6))
      return inputs == outputs and x + y or y
    end,
  }
end

local net = nn.Sequential {
  unit(3, 16, 3, 2, 1), nn.ReLU(), block(16, 24, 2), block(24, 24, 1), block(24, 32, 2), block(32, 32, 1),
  block(32, 64, 2), block(64, 64, 1), block(64, 96, 1), function(x) return x:mean({ 3, 4 }) end, nn.Linear(96, 10),
}

return nnc.model {
  net = net,
  batch = 16,
  inputs = { x = nnc.f32(3, 96, 96) },
  targets = { y = nnc.index(10) },
  loss = function(out, b) return nnc.loss.cross_entropy(out, b.y) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
}
