-- nnc.scan against the same loop written out.
local nnc = require "nnc"
local t = require "harness"
local nn = nnc.nn

--- For a tensor or a list as the carry, and a tensor as `xs` and as `y`.
local function unrolled(body, carry, xs, options)
  local o, ys = options or {}, {}
  local axis = o.axis or 2
  local steps = o.steps or xs.shape[axis]
  for k = 1, steps do
    local step = o.reverse and steps + 1 - k or k
    carry, ys[step] = body(carry, xs and xs:select(axis, step))
  end
  return carry, ys[1] and nnc.stack(ys, axis)
end

local function ramp(...)
  local shape, count = { ... }, 1
  for _, size in ipairs(shape) do count = count * size end
  return (nnc.arange(count):float() * 1.7):sin():reshape(shape)
end

--- `run(scan, net)` gives a list of tensors.
local function compare(run, make_net)
  local found = {}
  for k, scan in ipairs { unrolled, nnc.scan } do
    local net = make_net and make_net()
    found[k] = t.evaluate(function()
      local results = run(scan, net)
      for n, x in ipairs(results) do results[n] = x:float():reshape(-1) end
      return nnc.cat(results)
    end, net).output
  end
  t.near(found[2], found[1], 2e-5)
end

local function cell() return nn.Module { input = nn.Linear(3, 4), hidden = nn.Linear(4, 4), norm = nn.LayerNorm(4) } end

local function with_gradients(results, by)
  local sum = 0
  for _, x in ipairs(results) do sum = sum + (x * ramp(table.unpack(x.shape))):sum() end
  for _, gradient in ipairs(nnc.grad(sum, by)) do table.insert(results, gradient) end
  return results
end

for _, options in ipairs { {}, { reverse = true }, { axis = 1 } } do
  t.test("two carries that are always equal", function()
  compare(function(scan)
    local function body(both, x)
      local h = (both[1] * x + both[2]):tanh()
      return { h, h }, h
    end
    local start = ramp(2, 3)
    local last, ys = scan(body, { start, start }, ramp(2, 5, 3))
    return { last[1], last[2], ys }
  end)
end)

t.test("values and gradients, with " .. tostring(next(options)), function()
    compare(function(scan, net)
      local x, first = ramp(5, 5, 3), ramp(5, 4)
      local last, ys = scan(function(state, step)
        local h = net.norm(net.input(step) + net.hidden(state[1])):tanh()
        return { h * state[2]:sigmoid(), state[1] }, h:log_softmax(-1)
      end, { first, nnc.ones(5, 4) }, x, options)
      return with_gradients({ last[1], last[2], ys }, { x, first, net.hidden.weight, net.input.bias, net.norm.weight })
    end, cell)
  end)
end

t.test("one step, no carry, no xs, and a carry that only delays", function()
  compare(function(scan)
    local x = ramp(2, 4, 3)
    local once = scan(function(c, step) return c * step end, ramp(2, 3), x:narrow(2, 2, 1))
    local _, mapped = scan(function(_, step) return nil, step:exp() end, nil, x)
    local _, powers = scan(function(c) return c * x:select(2, 1), c end, nnc.ones(2, 3), nil, { steps = 4 })
    local _, delayed = scan(function(c, step) return step, c end, nnc.ones(2, 3), x, { reverse = true })
    local kept, same = scan(function(c) return c, x:select(2, 3) end, x:select(2, 2), x)
    return with_gradients({ once, mapped, powers, delayed, kept, same }, { x })
  end)
end)

t.test("gradients of any order", function()
  compare(function(scan, net)
    local x = ramp(2, 4, 3)
    local y = scan(function(h, step) return (net.input(step) + net.hidden(h)):tanh() end, nnc.zeros(2, 4), x)
    for _ = 1, 3 do y = nnc.grad(y:sin():sum(), { x })[1] end
    return with_gradients({ y }, { net.hidden.weight })
  end, cell)
end)

t.test("scans within scans, whether or not they need the outer carry", function()
  compare(function(scan)
    local x = ramp(2, 3, 4, 5)
    local last, ys = scan(function(outer, rows)
      local free = scan(function(sum, row) return 0.5 * sum + row end, nnc.zeros(2, 5), rows)
      return scan(function(c, row) return (c * row + outer * free):tanh(), c end, outer, rows, { reverse = true })
    end, ramp(2, 5), x)
    return with_gradients({ last, ys }, { x })
  end)
end)

t.test("a body may take gradients, as an inner optimizer does", function()
  compare(function(scan)
    local x, start = ramp(4, 6, 3), ramp(3, 2)
    local weights = scan(function(w, step)
      return w - 0.1 * nnc.grad((step:matmul(w) - 1):pow(2):mean(), { w })[1]
    end, start, x)
    return with_gradients({ weights }, { start, x })
  end)
end)

t.test("a carry may be an integer, and pick from a table or write into one", function()
  compare(function(scan)
    local rows = ramp(7, 7)
    local last, ys = scan(function(state)
      local row = rows:index_select(1, state[1])
      local picked = row:argmax(2)
      return { picked, state[2]:index_copy(1, picked // 2, row) }, row
    end, { nnc.arange(3), nnc.zeros(4, 7) }, nil, { steps = 5 })
    return { last[1], table.unpack(with_gradients({ last[2], ys }, { rows })) }
  end)
end)

t.test("a sparse table and an added loss count at every step", function()
  local function tables() return nn.Module { table = nn.Embedding(6, 3, { sparse = true }) } end
  compare(function(scan, net)
    local last = scan(function(h, id)
      nnc.add_loss(h:pow(2):sum())
      return (h + net.table(id)):tanh()
    end, nnc.zeros(2, 3), nnc.arange(8):reshape(2, 4) % 5)
    return { nnc.minimize(last:sum(), net, nnc.optim.sgd { lr = 0.5 }), net.table.weight }
  end, tables)
end)

t.test("each step has draws of its own, which its gradient shares", function()
  local out = t.evaluate(function()
    local x = nnc.ones(1, 4, 50)
    local _, ys = nnc.scan(function(_, step)
      return nil, select(2, nnc.scan(function(_, one) return nil, one * nnc.rand(1) end, nil, step))
    end, nil, x)
    return { ys = ys, gradient = nnc.grad(ys:sum(), { x })[1] }
  end)
  local seen = {}
  for _, draw in ipairs(t.flat(out.ys)) do
    assert(not seen[draw], "a draw repeats")
    seen[draw] = true
  end
  t.same(out.gradient, out.ys)
end)

t.test("a row of a recurrent layer ends after its length, whatever follows", function()
  for _, kind in ipairs { "LSTM", "GRU" } do
    local net = nn[kind](2, 3, { num_layers = 2, bidirectional = true })
    local out = t.evaluate(function()
      local x, lengths = ramp(2, 5, 2), nnc.arange(2) * 2 + 3
      local padded = nnc.arange(5):lt(lengths:unsqueeze(2)):unsqueeze(3):where(x, 0 / 0)
      local y, h = net(padded, { lengths = lengths })
      local short, short_h = net(x:narrow(1, 1, 1):narrow(2, 1, 3))
      local by = { net.weight_hh_l0, net.weight_ih_l0_reverse }
      local found, expected = nnc.grad(y:select(1, 1):sum(), by), nnc.grad(short:sum(), by)
      return {
        y = y:select(1, 1), short = short:pad(2, 0, 2), h = h:select(2, 1), short_h = short_h,
        found = nnc.cat(found, 2), expected = nnc.cat(expected, 2),
      }
    end, net)
    t.near(out.y, out.short)
    t.near(out.h, out.short_h)
    t.near(out.found, out.expected)
  end
end)

t.test("a length or an index out of range, or a NaN, rejects the run and is named", function()
  local net = nn.Module { gru = nn.GRU(1, 2), table = nn.Embedding(3, 1) }
  local instance <close> = t.open(net, function(b)
    local function root(c, id) return (c - net.table(id):abs() * 0 - b.x):sqrt():tanh() end
    local roots = nnc.scan(root, b.x * 0 + 1, b.ids)
    return net.gru(nnc.ones(1, 4, 1), { lengths = b.length }):sum() + roots:sum()
  end, { length = nnc.index(9), ids = nnc.index(9, 3), x = nnc.f32(1) }, 1)
  local function run(length, id, x)
    return instance:run("step", { length = { length }, ids = { { 0, id, 1 } }, x = { { x } } })
  end
  assert(run(4, 2, 0))
  t.rejected("a length is not in 1..4", run(5, 2, 0))
  t.rejected("a length is not in 1..4", run(0, 2, 0))
  t.rejected("the index 3", run(4, 3, 0))
  t.rejected("sqrt at", run(4, 2, 0.9))
end)

t.test("mistakes are errors at the script's line", function()
  local net = nn.Module { count = nnc.state(2, 3) }
  local function refused(expected, run)
    local passed, problem = pcall(t.evaluate, function() return run(nnc.ones(2, 3), nnc.ones(2, 4, 3)) end, net)
    assert(not passed and problem:find(expected, 1, true) and problem:find "scans%.lua:%d+", problem)
  end
  refused("takes f32 tensor [2, 3] and returns f32 tensor [2]", function(c, x)
    return (nnc.scan(function(h) return h:sum(2) end, c, x))
  end)
  refused("returns no carry.b",
    function(c, x) return nnc.scan(function(h) return { a = h.a } end, { a = c, b = c }, x).a end)
  refused("xs[1] is [2, 4, 3], and xs[2] is [2, 3]",
    function(c, x) return (nnc.scan(function(h) return h end, c, { x, c })) end)
  refused("the option steps must give", function(c) return (nnc.scan(function(h) return h end, c)) end)
  refused("cannot assign to 'count'",
    function(c, x) return (nnc.scan(function(h) nnc.assign(net.count, h) end, c, x)) end)
  refused("is used outside it", function(c, x)
    local kept
    nnc.scan(function(h, step)
      kept = h + step
      return kept
    end, c, x)
    return kept
  end)
  refused("pass the limit of 2147483647 elements", function(c)
    return (nnc.scan(function(h) return h + 1 end, c, nil, { steps = 1 << 30 }))
  end)
end)

t.test("a carry joins what a step computes to what was known before the loop", function()
  for _, known in ipairs { function(x) return x end, nnc.sin } do
    compare(function(scan, net)
      local last = scan(function(h, x) return nnc.cat({ net(h):tanh(), known(x) }, 2) end, nnc.zeros(64, 96),
        ramp(64, 6, 32))
      return with_gradients({ last:narrow(2, 1, 64):mean(1) }, { net.weight })
    end, function() return nn.Linear(96, 64) end)
  end
end)

t.finish()
