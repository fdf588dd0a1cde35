-- Recurrences in both directions, without biases, and from given states.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  gru = nn.GRU(3, 5, { num_layers = 2, bidirectional = true }),
  lstm = nn.LSTM(10, 5, { num_layers = 2, bidirectional = true, bias = false }),
  forward = function(self, x)
    local sequence, state = self.gru(x)
    local output, h, c = self.lstm(sequence, state, -state)
    return nnc.cat({ output:flatten(2), (h * c):transpose(1, 2):flatten(2) }, 2)
  end,
}

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(3, 3) },
  targets = { y = nnc.f32(50) },
  loss = function(out, b) return nnc.loss.mse(out, b.y) end,
  optimizer = nnc.optim.sgd { lr = 1 },
}
