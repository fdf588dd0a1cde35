-- Plain recurrences, cells, and the CTC loss.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  rnn = nn.RNN(3, 4, { num_layers = 2, bidirectional = true }), relu = nn.RNN(8, 4, { nonlinearity = "relu" }),
  lstm = nn.LSTMCell(4, 5), gru = nn.GRUCell(5, 4, { bias = false }),
}

local function forward(b)
  local x, scores, h, c, g = net.relu((net.rnn(b.x))), {}, nil, nil, nil
  for step = 1, 7 do
    if h then h, c = net.lstm(x:select(2, step), h, c) else h, c = net.lstm(x:select(2, step)) end
    g = net.gru(h, g)
    scores[step] = g
  end
  return (3 * nnc.stack(scores, 2)):log_softmax(3)
end

local ctc = { zero_infinity = true }

return nnc.model {
  net = net,
  batch = 3,
  inputs = { x = nnc.f32(7, 3) },
  targets = { labels = nnc.index(3, 3), steps = nnc.index(6), count = nnc.index(4) },
  forward = forward,
  loss = function(out, b) return nnc.loss.ctc(out, b.labels + 1, b.steps + 2, b.count, ctc) end,
  optimizer = nnc.optim.sgd { lr = 0.1 },
}
