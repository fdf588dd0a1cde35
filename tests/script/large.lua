-- Models that are large enough for the CPU's fast paths, against the interpreter.
local nnc = require "nnc"
local harness = require "harness"
local nn, test, near = nnc.nn, harness.test, harness.near

local function waves(count, step)
  local values = {}
  for k = 1, count do values[k] = math.sin(k * step) end
  return values
end

--- A program whose entry gives the net's output, and the gradients of a loss by the input and by `weight`.
local function program_of(net, weight, rows, ...)
  local function run(b)
    local y = net(b.x)
    local gradients = nnc.grad(y:sin():sum(), { b.x, weight })
    return { y = y, by_x = gradients[1], by_weight = gradients[2] }
  end
  return nnc.program { net = net, batch = rows, entries = { go = { inputs = { x = nnc.f32(...) }, run = run } } }
end

local function agree(instances, x)
  local found, expected = instances[1]:run("go", { x = x }), instances[2]:run("go", { x = x })
  for name, values in pairs(expected) do
    local _, _, least, greatest = harness.statistics(values)
    near(found[name], values, 1e-5 * math.max(-least, greatest))
  end
end

local function open_both(program) return { program:open { threads = 3 }, program:open { backend = "reference" } } end

local function convolution(name, layer, ...)
  local count = 2
  for _, size in ipairs { ... } do count = count * size end
  local program = program_of(layer, layer.weight, 2, ...)
  test(name, function() agree(open_both(program), waves(count, 0.7)) end)
end

convolution("winograd with a tail", nn.Conv2d(16, 24, 3, { padding = 1 }), 16, 10, 13)
convolution("winograd without padding, in groups", nn.Conv2d(48, 48, 3, { groups = 2 }), 48, 10, 14)
convolution("winograd with one run", nn.Conv2d(24, 24, 3, { padding = 1 }), 24, 40, 4)
convolution("winograd on a signal", nn.Conv1d(48, 48, 3, { padding = 2 }), 48, 101)
convolution("winograd on a volume", nn.Conv3d(8, 8, 3, { padding = 1 }), 8, 4, 4, 8)
convolution("winograd with four taps", nn.Conv1d(48, 48, 4), 48, 70)
convolution("winograd with five taps", nn.Conv2d(12, 12, 5, { padding = 2 }), 12, 16, 18)
convolution("winograd with runs of taps", nn.Conv1d(16, 20, 15, { padding = 7 }), 16, 130)
convolution("the phases of a strided gradient", nn.Conv2d(4, 20, 5, { stride = { 2, 3 }, padding = 2 }), 4, 11, 17)

test("winograd leaves out what follows a slice", function()
  local layer = nn.Conv1d(48, 48, 3)
  local net = nn.Module { layer = layer, forward = function(_, x) return layer(x:narrow(3, 1, 71)) end }
  local x = waves(2 * 48 * 72, 0.7)
  for k = 72, #x, 72 do x[k] = 1e9 end
  agree(open_both(program_of(net, layer.weight, 2, 48, 72)), x)
end)

test("a frozen weight is packed again after each change", function()
  local layer = nn.Linear(48, 80):freeze()
  local instances, x = open_both(program_of(layer, nil, 64, 48)), waves(64 * 48, 0.3)
  agree(instances, x)
  for _, instance in ipairs(instances) do instance:write("weight", waves(48 * 80, 1.1)) end
  agree(instances, x)
  local g = nnc.sparse.new()
  g:add(5, 1)
  for _, instance in ipairs(instances) do instance:apply("weight", g, 2) end
  agree(instances, x)
  for _, instance in ipairs(instances) do instance:run "init" end
  agree(instances, x)
end)

--- A full batch of NaN first, which then lies in the row that the second run leaves out.
local function agree_on_fewer_rows(instances, rows, row_size)
  harness.rejected("'x'", instances[1]:run("go", { x = waves(rows * row_size, 0 / 0) }))
  agree(instances, waves((rows - 1) * row_size, 0.7))
end

test("winograd along the rows, with a row left out", function()
  local layer = nn.Conv1d(48, 48, 3)
  local net = nn.Module { layer = layer, forward = function(_, x)
    return layer(x:flatten(1, 2):transpose(1, 2):unsqueeze(1))
  end }
  agree_on_fewer_rows(open_both(program_of(net, layer.weight, 2, 72, 48)), 2, 72 * 48)
end)

test("attention in strips, with a tail, shared keys and a row left out", function()
  local layer = nn.Linear(2, 12)
  local net = nn.Module { layer = layer, forward = function(_, x)
    local heads = layer(x):reshape(x.shape[1], -1, 6, 2):transpose(2, 3)
    return nnc.attention(heads:narrow(2, 1, 4), heads:narrow(2, 5, 2), heads:narrow(2, 4, 2), { causal = true })
  end }
  agree_on_fewer_rows(open_both(program_of(net, layer.weight, 2, 515, 2)), 2, 515 * 2)
end)

test("flattened logits in strips give what the others do, with a row left out", function()
  local WORDS = 1 << 16
  local function open(is_flat)
    local layer = nn.Linear(2, WORDS)
    local net = nn.Module { layer = layer, forward = function(_, x)
      local logits = is_flat and layer(x):reshape(-1, WORDS) or layer(x)
      return logits:logsumexp(-1):mean()
    end }
    return program_of(net, layer.weight, 4, 64, 2):open { threads = 3 }
  end
  agree_on_fewer_rows({ open(true), open(false) }, 4, 64 * 2)
end)

harness.finish()
