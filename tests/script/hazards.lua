-- Faults that users of other trainers have reported. errors.lua has the loss that would broadcast.
local nnc = require "nnc"
local t = require "harness"
local nn, init, tensor = nnc.nn, nnc.init, nnc.tensor

t.test("bce_with_logits is finite at 100, and its gradient at 0 is 0.5 - y", function()
  local out = t.evaluate(function()
    local x, y = tensor { 100, -100, 100, 0, 0 }, tensor { 0, 1, 1, 0, 1 }
    local terms = nnc.loss.bce_with_logits(x, y, "none")
    return { terms = terms, gradient = nnc.grad(terms:sum(), { x })[1] }
  end)
  t.near({ out.terms, out.gradient }, { 100, 100, 0, math.log(2), math.log(2), 1, -1, 0, 0.5, -0.5 })
end)

t.test("cross_entropy takes minus infinity off the label", function()
  local out = t.evaluate(function()
    local x = tensor { { 0, -math.huge, 0 } }
    local hard, soft = nnc.loss.cross_entropy(x, tensor { 2 }:int()), nnc.loss.cross_entropy(x, tensor { { 0, 0, 1 } })
    return { hard = hard, soft = soft, gradient = nnc.grad(hard + soft, { x })[1] }
  end)
  t.near({ out.hard, out.soft, out.gradient }, { math.log(2), math.log(2), 1, 0, -1 })
end)

t.test("tanh and gelu of large values are 1 and the identity", function()
  local out = t.evaluate(function()
    local x = tensor { 50, -50, 1e15, -1e15 }
    local y = nnc.stack { x:tanh(), x:gelu() / x, x:gelu "tanh" / x }
    return { y = y, gradient = nnc.grad((x:gelu() + x:gelu "tanh" + x:silu() + x:elu()):sum(), { x })[1] }
  end)
  t.near({ out.y, out.gradient }, { 1, -1, 1, -1, 1, 0, 1, 0, 1, 0, 1, 0, 4, 0, 4, 0 })
end)

t.test("a repeated index adds its gradients, and a broadcast operand sums them", function()
  local net = nn.Module {
    dense = nn.Embedding(3, 1), row = nnc.param(1), sparse = nn.Embedding(3, 1, { sparse = true }),
  }
  local out = t.evaluate(function()
    local ids = tensor { 2, 0, 2 }:int()
    local y = (net.dense(ids) + net.sparse(ids) + net.row) * tensor { { 1 }, { 10 }, { 100 } }
    local dense, row, sparse = table.unpack(nnc.grad(y:sum(), net:parameters()))
    return nnc.cat { dense:flatten(), sparse:flatten(), row }
  end, net)
  t.same(out.output, { 10, 0, 101, 10, 0, 101, 111 })
end)

t.test("gradients are of the old weights, and a changed rate takes effect", function()
  local net = nn.Module { a = init.constant(nnc.param(1, 1), 2), b = init.constant(nnc.param(1, 1), 3) }
  local sgd = nnc.optim.sgd { lr = 1, schedule = function(step) return 1 + step end }
  local instance <close> = t.open(net, function() nnc.minimize(net.a:matmul(net.b), net, sgd) end)
  instance:run "step"
  t.same({ instance:read "a", instance:read "b" }, { -1, 1 })
  instance:write("lr", 0.25)
  instance:run "step"
  t.same({ instance:read "a", instance:read "b" }, { -1.5, 1.5 })
end)

t.test("a loss made before an update still reaches the weights that it used", function()
  local net, sgd = nn.Module { p = init.constant(nnc.param(1), 3) }, nnc.optim.sgd { lr = 1 }
  local out = t.evaluate(function()
    local first, second = 2 * net.p, net.p ^ 2
    nnc.minimize(first, net, sgd)
    local both = nnc.grad(second + 10 * net.p, { net.p })[1]
    nnc.minimize(second, net, sgd)
    return { both = both, moved = net.p }
  end, net)
  t.same({ out.both, out.moved }, { 16, -5 })
end)

t.test("tied weights take one update from the summed gradient, and stay tied when loaded", function()
  local shared = init.ones(nnc.param(1))
  local net, sgd = nn.Module { a = shared, b = shared }, nnc.optim.sgd { lr = 1, weight_decay = 0.5 }
  local instance <close> = t.open(net, function() nnc.minimize(2 * net.a + 3 * net.b, net, sgd) end)
  local file <close> = t.scratch_file()
  instance:save(file.path)
  instance:run "step"
  instance:load(file.path)
  instance:run "step"
  t.same({ instance:read "a", instance:read "b" }, { -4.5, -4.5 })
end)

t.test("dropout is off in predict and eval, and fresh in each training step", function()
  local instance <close> = nnc.model {
    net = nn.Dropout(0.25), batch = 1, inputs = { x = nnc.f32() },
    forward = function(b) return nn.Dropout(0.25)(b.x:expand(10000)) end,
    loss = function(out) return out:mean() end, optimizer = nnc.optim.sgd(),
    metrics = { dropped = function(out) return out:eq(0):mean() end },
  }:open()
  local first = instance:run("train", { x = 1 })
  t.near({ first.loss, first.dropped }, { 1, 0.25 }, 0.02)
  t.differ(first.dropped, instance:run("train").dropped)
  t.same({ instance:run("eval").dropped, t.statistics(instance:run("predict").output) }, { 0, 1, 0, 1, 1 })
end)

t.test("Standardize measures over batches, and gives zeros for a constant column", function()
  local instance <close> = nnc.model {
    net = nn.Standardize(2), batch = 3, inputs = { x = nnc.f32(2) },
    loss = function(out) return out:mean() end, optimizer = nnc.optim.sgd(),
  }:open()
  instance:run("measure.1", { x = { { 0.1, 10001 }, { 0.1, 10002 }, { 0.1, 10003 } } })
  instance:run("measure.1", { x = { { 0.1, 10004 }, { 0.1, 10005 } } })
  t.near({ instance:read "mean", instance:read "std" }, { 0.1, 10003, 1, math.sqrt(2) })
  t.same(instance:run("predict", { x = { 0.1, 10003 } }).output, { 0, 0 })
end)

t.test("Standardize leaves out a value that is not finite, and no other", function()
  local instance <close> = nnc.model {
    net = nn.Standardize(2), batch = 2, inputs = { x = nnc.f32(2) },
    loss = function(out) return out:mean() end, optimizer = nnc.optim.sgd(),
  }:open()
  instance:run("measure.1", { x = { { 0 / 0, 1 }, { math.huge, 3 } } })
  instance:run("measure.1", { x = { { 10, 5 }, { 14, 0 / 0 } } })
  t.near({ instance:read "mean", instance:read "std" }, { 12, 3, 2, math.sqrt(8 / 3) })
end)

t.test("a mask to add to the scores, and a target that is no probability, are rejected", function()
  local instance <close> = t.open(nil, function(b)
    local v = tensor { { 10 }, { 20 } }
    return { mixed = nnc.attention(nnc.zeros(1, 1), v, v, { mask = b.mask }), loss = nnc.loss.bce(b.y * 0 + 0.5, b.y) }
  end, { mask = nnc.f32(2), y = nnc.f32() }, 1)
  t.same(instance:run("step", { mask = { 1, 0 }, y = 1 }).mixed, 10)
  t.rejected("as `bias`", instance:run("step", { mask = { 0, -1e9 } }))
  t.rejected("a target is outside 0..1", instance:run("step", { mask = { 1, 1 }, y = -1 }))
end)

for name, optimizer in pairs {
  ["an infinite schedule"] = nnc.optim.adam { schedule = function(step) return step:rsqrt() end },
  ["a rate near the end of f32"] = nnc.optim.sgd { lr = 3e38 },
  ["a decay that overshoots"] = nnc.optim.adamw { lr = 1e6, weight_decay = 1e33 },
  ["an eps of 0"] = nnc.optim.adam { eps = 0 },
  ["a custom update"] = nnc.optim.custom { update = function(p, g) return p - g / g end },
  ["a custom state"] = nnc.optim.custom { state = { "s" }, update = function(p, g) return p, { s = g:log() } end },
} do
  t.test(name .. " never makes a parameter or an optimizer's state infinite", function()
    local net = nn.Module { p = init.ones(nnc.param(2)) }
    local instance <close> = t.open(net, function() nnc.minimize((net.p * tensor { 4, 0 }):sum(), net, optimizer) end)
    t.rejected("hazards.lua", instance:run "step")
    t.same(instance:read "p", { 1, 1 })
    assert(not pcall(instance.write, instance, "p", { 0 / 0, 1 }))
  end)
end

t.test("a large model explains bad inputs each time, and replays other rejections once", function()
  local net = nn.Linear(200, 200)
  local instance <close> = t.open(net, function(b) return (net(b.x:expand(1, 200)):sum() * 0 + b.x):log() end,
    { x = nnc.f32() }, 1)
  t.rejected("the input 'x' holds NaN", instance:run("step", { x = 0 / 0 }))
  t.rejected("rejected: log at", instance:run("step", { x = -1 }))
  t.rejected("not replayed, but in an earlier run log at", instance:run("step", { x = -1 }))
  t.rejected("the input 'x' holds an infinity", instance:run("step", { x = math.huge }))
end)

t.test("integers are right at the ends of their range", function()
  local least, most = -0x80000000, 0x7fffffff
  local values = { least, least + 1, -16777217, -1, 0, 1, 16777217, most - 1, most }
  local function wrapped(n) return (n - least) % 0x100000000 + least end
  local function truth(holds) return holds and 1 or 0 end
  local binaries = {
    add = function(a, b) return wrapped(a + b) end, sub = function(a, b) return wrapped(a - b) end,
    mul = function(a, b) return wrapped(a * b) end, maximum = math.max, minimum = math.min,
    lt = function(a, b) return truth(a < b) end, ge = function(a, b) return truth(a >= b) end,
    eq = function(a, b) return truth(a == b) end,
  }
  local instance <close> = t.open(nil, function(b)
    local n, out = b.n:flatten(), {}
    for name in pairs(binaries) do
      local by_numbers = {}
      for k, number in ipairs(values) do by_numbers[k] = nnc[name](n, number) end
      out[name], out[name .. " a number"] = nnc[name](n, n:unsqueeze(2)), nnc.stack(by_numbers)
    end
    local ends = { n:min(), n:max(), n:argmax(), n:narrow(1, 1, 1):max(), n:narrow(1, 1, 2):argmax() }
    out.ends, out.signs, out.saturated = nnc.stack(ends), n:sign(), (n * 1000.0):int()
    return out
  end, { n = nnc.i32(#values) }, 1)
  local out = instance:run("step", { n = values })
  for name, expected_of in pairs(binaries) do
    local expected = {}
    for _, b in ipairs(values) do
      for _, a in ipairs(values) do expected[#expected + 1] = expected_of(a, b) end
    end
    t.same(out[name], expected)
    t.same(out[name .. " a number"], expected)
  end
  t.same({ out.ends, out.signs }, { least, most, 8, least, 1, -1, -1, -1, -1, 0, 1, 1, 1, 1 })
  t.same(out.saturated, { least, least, least, -1000, 0, 1000, most, most, most })
end)

t.finish()
