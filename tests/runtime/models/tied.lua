-- A tied weight, a constant, a state outside the weights, and a name that C would misread.
local nnc = require "nnc"
local nn = nnc.nn

local net = nn.Module {
  first = nn.Linear(2, 2), second = nn.Linear(2, 2), total = nnc.state(2, { persistent = false }),
}
net.second.weight = net.first.weight
local odd = nnc.setting('größe */ "??/\\ /* %s', 1)

return nnc.program {
  net = net,
  batch = 1,
  entries = {
    add = {
      run = function()
        nnc.assign(net.total, net.total + nnc.tensor { 0.5, -2 } * nnc.setting("gain", 1) * odd)
        return { sum = net.total * 1 }
      end,
    },
    apply = { inputs = { x = nnc.f32(2) }, run = function(b) return { x = net.second(net.first(b.x)) } end },
  },
}
