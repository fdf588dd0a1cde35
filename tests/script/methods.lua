-- FANN's activations, the VAE layer and sparse tables.
local nnc = require "nnc"
local t = require "harness"
local nn, init, tensor = nnc.nn, nnc.init, nnc.tensor

t.test("gradients follow from an error that the caller supplies", function()
  local net = nn.Sequential {
    nn.Linear(3, 2), nn.Activation("elliot_symmetric", 0.5), nn.Linear(2, 1), nn.Activation("sigmoid", 0.25),
  }
  local instance <close> = t.open(net, function(b)
    local gradients = nnc.grad(net(b.x), (net:parameters()), b.error)
    for k, g in ipairs(gradients) do gradients[k] = g:flatten() end
    return nnc.cat(gradients)
  end, { x = nnc.f32(3), error = nnc.f32(1) }, 1)
  instance:write("0.weight", { 1, 0, 0, 0, -1, -1 })
  instance:write("0.bias", { 0, 1 })
  instance:write("2.weight", { 3, 2 })
  instance:write("2.bias", 0)
  -- The hidden sums are 2 and -6, so the activations are 1/2 and -3/4, with slopes 1/8 and 1/32. The output's sum is 0.
  local at_output = 8 * 0.125
  local first, second = at_output * 3 / 8, at_output * 2 / 32
  t.near(instance:run("step", { x = { 2, 3, 4 }, error = 8 }).output, {
    first, second, 2 * first, 3 * first, 4 * first, 2 * second, 3 * second, 4 * second, at_output, 0.5, -0.75,
  })
end)

t.test("the stepwise sigmoids are piecewise linear, with the smooth derivative", function()
  local out = t.evaluate(function()
    local x = tensor { -3, -1.4722195, 0.2746531, 3 }
    local y = nn.Activation "sigmoid_symmetric_stepwise" (x)
    return { y = y, lifted = nn.Activation "sigmoid_stepwise" (x), slope = nnc.grad(y:sum(), { x })[1] + x:tanh() ^ 2 }
  end)
  t.near({ out.y, out.lifted, out.slope }, { -1, -0.9, 0.25, 1, 0, 0.05, 0.625, 1, 1, 1, 1, 1 })
end)

local WIDTH = 5000

-- The layer's input is a parameter, and the loss is the sum of its output.
local function open_vae()
  local net = nn.Module { vae = nn.VAE { kld = 0.5 }, mu = init.ones(nnc.param()), l = nnc.param() }
  local function forward() return net.vae(nnc.cat({ net.mu:expand(1, WIDTH), net.l:expand(1, WIDTH) }, 2)) end
  return nnc.model {
    net = net, batch = 1, inputs = { x = nnc.f32() }, forward = forward,
    loss = function(z) return z:sum() end, optimizer = nnc.optim.sgd { lr = 1 / WIDTH },
    metrics = { mean = function(z) return z:mean() end, variance = function(z) return z:var() end },
  }:open()
end

t.test("the VAE draws fresh normal noise in training, and its gradient uses the same", function()
  local vae <close> = open_vae()
  vae:write("l", math.log(4))
  local out = vae:run("train", { x = 0 })
  t.near({ out.mean, out.variance / 4 }, { 1, 1 }, 0.08)
  t.near(out.loss / WIDTH, out.mean + 0.25 * (1 + 4 - math.log(4) - 1), 1e-4)
  t.near({ vae:read "mu", vae:read "l" }, { 1 - 1.5, math.log(4) - (out.mean - 1) / 2 - 0.25 * 3 }, 1e-4)
  vae:write("lr", 0)
  t.differ(vae:run("train").mean, vae:run("train").mean)
  t.near(vae:run("eval").variance, 0)
end)

t.test("the VAE's mode and weight change at run time, and survive a checkpoint and a move", function()
  local saved <close> = open_vae()
  local file <close> = t.scratch_file()
  saved:write("vae.mode", 2)
  saved:write("vae.kld", 4)
  saved:save(file.path)
  local vae <close> = open_vae()
  vae:load(file.path)
  vae:move { backend = "reference" }
  local out = vae:run("train", { x = 0 })
  t.near({ out.variance, out.loss / WIDTH }, { 0, 1 + 4 * 0.5 })
  vae:write("vae.mode", 1)
  t.near(vae:run("eval").variance, 1, 0.08)
end)

t.test("an overflowing log-variance is a rejection that changes nothing", function()
  local vae <close> = open_vae()
  vae:write("l", 200)
  vae:write("vae.kld", 0)
  t.rejected("VAE", vae:run("train", { x = 0 }))
  t.same({ vae:read "mu", vae:read "l" }, { 1, 200 })
  vae:write("vae.mode", 1)
  t.rejected("VAE", vae:run "predict")
end)

local function open_table(sparse, optimizer, updates)
  local net = nn.Embedding(5, 2, { sparse = sparse })
  return t.open(net, function(b)
    for _ = 1, updates or 1 do nnc.minimize((net(b.ids) ^ 2):sum(), net, optimizer) end
  end, { ids = nnc.i32() }, 3)
end

-- The custom update below is NaN for a gradient of 0, which only a dense table has.
local by_sign = { state = { "m" }, update = function(p, g, s) return p - s.m, { m = s.m + g:sign() } end }

for kind, options in pairs {
  sgd = { momentum = 0.9, weight_decay = 0.1 }, adam = { amsgrad = true }, adamw = { l1 = 0.1 }, adagrad = {},
  rmsprop = { centered = true }, rprop = {},
  custom = { state = { "m" }, update = function(p, g, s) return p - s.m, { m = s.m + g / g:abs() } end },
} do
  t.test(kind .. " updates a sparse table's rows as a dense one's, and no others", function()
    local sparse <close> = open_table(true, nnc.optim[kind](options))
    local dense <close> = open_table(false, nnc.optim[kind](kind == "custom" and by_sign or options))
    local before = sparse:read "weight"
    for _ = 1, 3 do
      assert(sparse:run("step", { ids = { 3, 0, 3 } }))
      dense:run("step", { ids = { 3, 0, 3 } })
    end
    local after, expected = sparse:read "weight", dense:read "weight"
    t.near({ after[1], after[4] }, { expected[1], expected[4] })
    t.same({ after[2], after[3], after[5] }, { before[2], before[3], before[5] })
  end)
end

t.test("a second update of a sparse table sees the first, and a bad index changes nothing", function()
  local instance <close> = open_table(true, nnc.optim.sgd { lr = 0.125 }, 2)
  instance:write("weight", { 16, 16, 16, 16, 16, 16, 16, 16, 16, 16 })
  t.rejected("index", instance:run("step", { ids = { 0, 5, 1 } }))
  instance:run("step", { ids = { 3, 0, 3 } })
  t.same(instance:read "weight", { 9, 9, 16, 16, 16, 16, 4, 4, 16, 16 })
end)

t.finish()
