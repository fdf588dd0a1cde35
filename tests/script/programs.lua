-- Entries, states, assignments, optimizers and the guard.
local nnc = require "nnc"
local t = require "harness"
local nn, init, tensor = nnc.nn, nnc.init, nnc.tensor

t.test("parameters and buffers come in name order, with list members from 0", function()
  local shared = nnc.param(1)
  local net = nn.Module { z = shared, a = shared }
  net.list = { nn.Linear(1, 1):freeze(), nn.BatchNorm1d(1, { affine = false }) }
  net.itself = net
  assert(table.concat(select(2, net:parameters()), " ") == "a list.0.bias list.0.weight")
  assert(table.concat(select(2, net:buffers()), " ") == "list.1.running_mean list.1.running_var")
end)

t.test("later uses see an assignment, and earlier ones do not", function()
  local net = nn.Module { a = init.ones(nnc.state()), b = nnc.state({ persistent = false }) }
  local instance <close> = t.open(net, function()
    local before = net.a + 0
    nnc.assign(net.a, net.a + net.b + 1)
    nnc.assign(net.b, net.a * 10)
    return { before = before, after = net.a }
  end)
  instance:run "step"
  local out = instance:run "step"
  t.same({ out.before, out.after, instance:read "b" }, { 2, 23, 230 })
end)

t.test("a program's init runs after the initialisers, and again resets everything", function()
  local net, adam = nn.Module { online = nn.Linear(2, 2), target = nn.Linear(2, 2) }, nnc.optim.adam()
  local instance <close> = nnc.program { net = net, entries = {
    init = { run = function() nnc.assign(net.target.weight, net.online.weight) end },
    train = { run = function() nnc.minimize(net.online.weight:sum(), net, adam) end },
  } }:open()
  t.same(instance:read "target.weight", instance:read "online.weight")
  instance:run "train"
  t.same(instance:read "optimizer.step", 1)
  instance:run "init"
  t.same({ instance:read "optimizer.step", instance:read "optimizer.online.weight.exp_avg" }, { 0, 0, 0, 0, 0 })
end)

t.test("two updates are all or nothing, and the second sees the first", function()
  local a, b = nn.Module { p = init.ones(nnc.param()) }, nn.Module { p = init.ones(nnc.param()) }
  local first, second = nnc.optim.sgd { name = "a", lr = 1 }, nnc.optim.sgd { name = "b", lr = 1 }
  local instance <close> = t.open(nn.Module { a = a, b = b }, function(inputs)
    nnc.minimize(3 * a.p, a, first)
    nnc.minimize(a.p * b.p * inputs.x, b, second)
  end, { x = nnc.f32() }, 1)
  t.rejected("infinity", instance:run("step", { x = math.huge }))
  t.same({ instance:read "a.p", instance:read "b.p", instance:read "optimizer.a.step" }, { 1, 1, 0 })
  instance:write("b.lr", 2)
  instance:run("step", { x = 1 })
  t.same({ instance:read "a.p", instance:read "b.p" }, { -2, 5 })
end)

t.test("the guard checks labels and computed indices, but not ignored labels or metrics", function()
  local instance <close> = nnc.model {
    net = nn.Embedding(3, 2), batch = 2, inputs = { x = nnc.i32() }, targets = { y = nnc.index(2) },
    loss = function(out, b) return nnc.loss.cross_entropy(out, b.y, { ignore_index = -1 }) end,
    metrics = { wild = function(out) return (out * 0):log():sum() end },
    optimizer = nnc.optim.sgd { lr = 1 },
  }:open()
  local before = instance:read "weight"
  t.rejected("index", instance:run("train", { x = { 0, 3 }, y = { 0, 1 } }))
  t.rejected("index", instance:run("train", { x = { 0, 1 }, y = { 0, 2 } }))
  t.same(instance:read "weight", before)
  assert(instance:run("train", { x = { 0, 1 }, y = { 0, -1 } }).wild == -math.huge)
  t.differ(instance:read("weight")[1], before[1])
  t.same(instance:read("weight")[2], before[2])
end)

t.test("a setting that only predict uses belongs to the program", function()
  local net = nn.Linear(1, 1)
  local instance <close> = nnc.model {
    net = net, batch = 1, inputs = { x = nnc.f32(1) },
    loss = function(out) return out:sum() end, optimizer = nnc.optim.sgd(),
    forward = function(b) return nnc.training() and net(b.x) or b.x * nnc.setting("gain", 3) end,
  }:open()
  t.same(instance:run("predict", { x = 2 }).output, 6)
end)

t.test("a frozen batch norm uses its running statistics, and keeps them", function()
  local net = nn.BatchNorm1d(1, { eps = 0 }):freeze()
  init.constant(net.running_var, 4)
  local instance <close> = t.open(net, function() return net(tensor { { 2 }, { 6 } }) end)
  t.near({ instance:run("step").output, instance:read "running_mean", instance:read "running_var" }, { 1, 3, 0, 4 })
end)

t.test("a mask on MultiheadAttention hides keys", function()
  local net = nn.MultiheadAttention(4, 2)
  local out = t.evaluate(function()
    local x = nnc.randn(1, 3, 4)
    return { masked = net(x, { mask = nnc.arange(3):lt(2) }):narrow(2, 1, 2), short = net(x:narrow(2, 1, 2)) }
  end, net)
  t.near(out.masked, out.short)
end)

--- A parameter after one update for each of the gradients.
local function descend(optimizer, gradients)
  local net = nn.Module { p = nnc.param(1) }
  local instance <close> = t.open(net, function(b) nnc.update({ net.p }, { b.g }, optimizer) end, { g = nnc.f32() }, 1)
  for _, g in ipairs(gradients) do instance:run("step", { g = g }) end
  return instance:read "p"
end

t.test("corrected amsgrad keeps the largest corrected moment", function()
  local adam = nnc.optim.adam { lr = 1, betas = { 0, 0.5 }, amsgrad = "corrected" }
  t.near(descend(adam, { 4, 1 }), -(4 / 4 + 1 / 4))
end)

t.test("adagrad starts from its initial accumulator", function()
  t.near(descend(nnc.optim.adagrad { lr = 1, initial_accumulator_value = 9 }, { 4, 12 }), -(4 / 5 + 12 / 13))
end)

t.test("a group's rate is a setting of its own, and the first match wins", function()
  local net = nn.Module { ab = nnc.param(), b = nnc.param(), c = nnc.param() }
  local sgd = nnc.optim.sgd { lr = 1, groups = { { match = "^a", lr = 2 }, { match = "b", maximize = true } } }
  local instance <close> = t.open(net, function() nnc.minimize(net.ab + net.b + net.c, net, sgd) end)
  instance:write("groups.1.lr", 5)
  instance:run "step"
  t.same({ instance:read "ab", instance:read "b", instance:read "c" }, { -5, 1, -1 })
end)

t.test("the recurrent weights of a one-step LSTM decay", function()
  local net, sgd = nn.LSTM(1, 1), nnc.optim.sgd { lr = 1, weight_decay = 0.25 }
  init.ones(net.weight_hh_l0)
  local out = t.evaluate(function()
    nnc.minimize(net(nnc.ones(2, 1, 1)):sum(), net, sgd)
    return net.weight_hh_l0
  end, net)
  t.same(out.output, { 0.75, 0.75, 0.75, 0.75 })
end)

t.test("minimize takes added losses once", function()
  local net, sgd = nn.Module { p = init.ones(nnc.param()) }, nnc.optim.sgd { lr = 1 }
  local out = t.evaluate(function()
    nnc.add_loss(10 * net.p)
    return nnc.stack { nnc.minimize(net.p, net, sgd), nnc.minimize(net.p, net, sgd), net.p }
  end, net)
  t.same(out.output, { 11, -10, -11 })
end)

t.finish()
