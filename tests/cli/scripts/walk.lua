-- A program without data, whose state takes a random step in each run.
local nnc = require "nnc"

local net = nnc.nn.Module { position = nnc.state(1) }

return nnc.program {
  net = net,
  entries = {
    train = { run = function()
      nnc.assign(net.position, net.position + nnc.setting("stride", 1) * (1 + nnc.rand(1)))
      return { distance = net.position:sum() }
    end },
  },
}
