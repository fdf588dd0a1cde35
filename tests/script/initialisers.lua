local nnc = require "nnc"
local t = require "harness"
local nn, init, param = nnc.nn, nnc.init, nnc.param

t.test("fans and gains are PyTorch's", function()
  local fans = {}
  for k, shape in ipairs { { 2, 3 }, { 2, 3, 5 }, { 2, 3, 5, 7 }, { 2, 3, 5, 7, 11 } } do
    fans[k] = { init.fans(param(shape)) }
  end
  t.same(fans, { 3, 2, 15, 10, 105, 70, 1155, 770 })
  t.near({ init.gain "conv2d", init.gain "sigmoid", init.gain "tanh", init.gain "relu", init.gain "selu",
    init.gain "leaky_relu", init.gain("leaky_relu", 0.2) }, { 1, 1, 1.6666667, 1.4142136, 0.75, 1.4141429, 1.3867505 })
end)

t.test("drawn values have the right bounds, mean and deviation", function()
  local function weight() return param(100, 50, 4) end -- its fans are 200 and 400
  local root3 = math.sqrt(3)
  local cases = {
    { init.uniform(weight(), 1, 3), 2, 1 / root3, "uniform" },
    { init.normal(weight(), -1, 0.5), -1, 0.5 },
    { init.xavier_uniform(weight(), 2), 0, 2 * math.sqrt(2 / 600), "uniform" },
    { init.xavier_normal(weight()), 0, math.sqrt(2 / 600) },
    { init.kaiming_uniform(weight()), 0, math.sqrt(2 / 200), "uniform" },
    { init.kaiming_normal(weight(), { mode = "fan_out", nonlinearity = "tanh" }), 0, 5 / 3 / 20 },
    { nn.Linear(200, 100).weight, 0, 1 / math.sqrt(200) / root3, "uniform" },
    { nn.Conv1d(100, 100, 4, { groups = 2 }).weight, 0, 1 / math.sqrt(200) / root3, "uniform" },
    { nn.GRU(200, 36).weight_ih_l0, 0, 1 / 6 / root3, "uniform" },
    { nn.Embedding(200, 100).weight, 0, 1 },
  }
  local net = {}
  for k, case in ipairs(cases) do net[k] = case[1] end
  local instance <close> = t.open(nn.Module(net), function() end)
  for k, case in ipairs(cases) do
    local mean, deviation, least, greatest = t.statistics(instance:read(tostring(k - 1)))
    t.near({ mean, deviation }, { case[2], case[3] }, 0.03 * case[3])
    local reach = math.max(greatest - case[2], case[2] - least) / case[3]
    assert(case[4] and reach > 0.999 * root3 and reach < 1.00001 * root3 or not case[4] and reach > 3, k)
  end
end)

t.test("eye, constant and a padding row", function()
  t.same(t.initial(init.eye(param(2, 3))), { 1, 0, 0, 0, 1, 0 })
  t.same(t.initial(init.constant(nnc.state(2), 0.5)), { 0.5, 0.5 })
  t.same(t.initial(nn.Embedding(3, 2, { padding_idx = -1 }).weight)[3], { 0, 0 })
end)

t.test("a dirac convolution is the identity, with groups too", function()
  local net = nn.Module { nn.Conv2d(6, 6, 3, { padding = 1, bias = false }),
    nn.Conv2d(6, 6, { 5, 3 }, { padding = "same", bias = false, groups = 3 }) }
  init.dirac(net[1].weight)
  init.dirac(net[2].weight, 3)
  local out = t.evaluate(function()
    local x = nnc.randn(2, 6, 4, 5)
    return { x = x, y = net[2](net[1](x)) }
  end, net)
  t.same(out.y, out.x)
  t.same(t.initial(init.dirac(param(3, 2, 2))), { 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0 })
end)

t.test("orthogonal gives orthonormal rows or columns, times the gain", function()
  local net = nn.Module { param(48, 48), param(5, 3, 7), param(9, 2), param(1, 1) }
  for _, p in ipairs(net) do init.orthogonal(p, 2) end
  local out = t.evaluate(function()
    local errors = {}
    for k, p in ipairs(net) do
      local rows = k == 3 and p:transpose(1, 2) or p:flatten(2)
      local count = rows.shape[1]
      errors[k] = (rows:linear(rows) - 4 * nnc.arange(count):one_hot(count)):abs():max()
    end
    return nnc.stack(errors)
  end, net)
  t.near(out.output, { 0, 0, 0, 0 }, 2e-5)
end)

t.test("a seed gives the same weights again, and another gives others", function()
  local weight = init.normal(param(8))
  t.same(t.initial(weight, 7), t.initial(weight, 7))
  t.differ(t.initial(weight, 7), t.initial(weight, 8))
end)

t.finish()
