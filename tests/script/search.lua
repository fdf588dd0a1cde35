local nnc = require "nnc"
local t = require "harness"
local nn = nnc.nn

t.test("ask gives the estimate, and then samples around it", function()
  local search <close> = nnc.search { start = { 5 }, samples = 5000 }:open()
  local samples = search:run("ask").samples
  local mean, deviation = t.statistics(samples)
  t.same(samples[1], 5)
  t.near({ mean, deviation }, { 5, 0.3 }, 0.015)
  search:write("std", 2)
  t.near(select(2, t.statistics(search:run("ask").samples)), 2, 0.1)
end)

t.test("tell follows the formula, and a NaN changes nothing", function()
  local search <close> = nnc.search { start = { 1, 2 }, samples = 4, optimizer = nnc.optim.sgd { lr = 1 } }:open()
  local samples = { { 1, 1 }, { 4, 5 }, { 1, -1 }, { 1, 1 } }
  t.rejected("NaN", search:run("tell", { samples = samples, losses = { 1, 2, 3, 0 / 0 } }))
  t.same(search:read "estimate", { 1, 2 })
  assert(search:run("tell", { losses = { 1, 51, 9, 100 } }))
  t.near(search:read "estimate", { 1 - 2 / 3 * (50 * 3 / 25), 2 - 2 / 3 * (50 * 4 / 25 + 8 * -2 / 4) })
end)

t.test("train minimises a quadratic, and outputs the estimate's loss", function()
  local function loss(samples) return ((samples - nnc.tensor { 1, -2, 3 }) ^ 2):sum(2) end
  local search <close> = nnc.search { start = { 0, 0, 0 }, samples = 16, std = 0.1, loss = loss }:open()
  t.near(search:run("train").loss, 14)
  for _ = 1, 400 do search:run "train" end
  t.near(search:read "estimate", { 1, -2, 3 }, 0.05)
end)

t.test("with a net, act runs each row through its own sample, and predict uses the estimate", function()
  local search <close> = nnc.search {
    net = nn.Linear(2, 1), inputs = { x = nnc.f32(2) }, samples = 2, optimizer = nnc.optim.sgd { lr = 1 },
  }:open()
  search:write("bias", 7)
  search:write("weight", { 8, 9 })
  t.same(search:run("ask").samples[1], { 7, 8, 9 })
  t.same(search:run("act", { x = { { 1, 10 }, { 100, 1000 } }, samples = { { 1, 2, 3 }, { 1, 2, 4 } } }).output,
    { 33, 4201 })
  search:run("tell", { losses = { 0, 1 } })
  t.same(search:run("predict", { x = { 1, 10 } }).output, 7 + 8 + 60)
end)

t.test("act runs the samples of the last ask, unless the caller has written others since the last tell", function()
  local search <close> = nnc.search { net = nn.Linear(1, 1), inputs = { x = nnc.f32(1) }, samples = 3 }:open()
  for _ = 1, 2 do
    local samples = search:run("ask").samples:table()
    local biases = { samples[1][1], samples[2][1], samples[3][1] }
    t.same(search:run("act", { x = { { 0 }, { 0 }, { 0 } } }).output, biases)
    t.same(search:run("act", { samples = { { 1, 0 }, { 2, 0 }, { 3, 0 } } }).output, { 1, 2, 3 })
    assert(search:run("tell", { samples = samples, losses = { 1, 2, 3 } }))
  end
end)

t.finish()
