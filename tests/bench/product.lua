-- One plain product of 512 x 2048 x 2048, for tests/bench/product.
local nnc = require "nnc"

local layer = nnc.nn.Linear(2048, 2048, { bias = false })
return nnc.model { net = layer, batch = 512, inputs = { x = nnc.f32(2048) } }
