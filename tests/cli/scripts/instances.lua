-- Drives programs through instances. Each assertion is one test; arg[1] is a back end to move to.
local nnc = require "nnc"

local function refused(cause, f, ...)
  local ok, message = pcall(f, ...)
  assert(not ok and message:find(cause, 1, true), ("expected '%s' in '%s'"):format(cause, message))
end

local function near(a, b) return math.abs(a - b) < 1e-5 end

local net = nnc.nn.Module { weight = nnc.param(2, 3) }
local sgd = nnc.optim.sgd { lr = 0.5 }
local program = nnc.program {
  net = net,
  batch = 2,
  entries = {
    train = { inputs = { x = nnc.f32(2), pick = nnc.index(3) }, run = function(b)
      local loss = (b.x:matmul(net.weight) * b.pick:one_hot(3)):sum()
      nnc.minimize(loss, net, sgd)
      return { loss = loss }
    end },
    act = { inputs = { x = nnc.f32(2) }, run = function(b)
      local y = b.x:matmul(net.weight)
      return { y = y, best = y:argmax(-1) }
    end },
    draw = { run = function() return { noise = nnc.rand(4) } end },
  },
}
local instance <close> = program:open()

-- Values go in and come out.
instance:write("weight", { { 1, 2, 3 }, { 6, 5, 4 } })
local out = instance:run("act", { x = { { 1, 0 }, { 0, 1 } } })
assert(out.y.shape[1] == 2 and out.y.shape[2] == 3 and #out.y == 2 and tostring(out.y) == "f32 array [2, 3]")
assert(out.y:table()[2][1] == 6 and out.y[1][3] == 3 and out.y[3] == nil)
assert(out.best[1] == 2 and math.type(out.best[2]) == "integer")
assert(instance:read("y")[2][2] == 5 and instance:read("lr") == 0.5)
assert(instance:run("act", { x = { 1, 1 } }).y:table()[1][1] == 7, "one row needs no brackets of its own")
assert(instance:run("act", { x = { 1, 0, 0, 1 } }).y[2][1] == 6, "a flat list")
instance:write("weight", { out.y[2], out.y[1] })
assert(instance:read("weight")[1][1] == 6, "arrays inside a table")
instance:write("weight", out.y)

-- Another batch size is compiled when it is met, and the state carries over.
assert(instance:run("train", { x = { { 1, 0 }, { 1, 0 }, { 0, 2 } }, pick = { 0, 0, 2 } }).loss == 10)
assert(instance:read("weight")[1][1] == 0 and instance:read("weight")[2][3] == 3)
assert(instance:run("train", { pick = { 1, 1, 1 } }).loss == 14, "x keeps its value")

-- A rejection is a result, and changes nothing.
local before = instance:read("weight")[1][1]
local nothing, reason = instance:run("train", { x = { { 1, 0 }, { 0, 1 } }, pick = { 0, 3 } })
assert(nothing == nil and reason:find("rejected"), reason)
assert(instance:read("weight")[1][1] == before)

-- Mistakes are errors that say where.
refused("x[2]: expected 2 values", instance.run, instance, "act", { x = { { 1, 2 }, { 3 } } })
refused("x[1][2]: expected a number, found string", instance.run, instance, "act", { x = { { 1, "2" } } })
refused("expected rows of shape [2], found [2, 3]", instance.run, instance, "act", { x = out.y })
refused("pick[2]: expected a whole number", instance.run, instance, "train", { pick = { 0, 0.5 } })
refused("has 1", instance.run, instance, "train", { x = { 1, 2 }, pick = { 0, 1 } })
refused("did you mean 'pick'", instance.run, instance, "train", { pik = { 0, 1 } })
refused("did you mean 'train'", instance.run, instance, "trian")
refused("did you mean 'weight'", instance.read, instance, "wieght")
refused("expected shape [2, 3], found [3, 2]", instance.write, instance, "weight", { { 1, 2 }, { 3, 4 }, { 5, 6 } })
refused("did you mean 'threads'", program.open, program, { thread = 1 })
local endless = {}
endless[1] = endless
refused("limit of 8 axes", instance.write, instance, "weight", endless)

-- A checkpoint and a move keep the weights and the random stream.
instance:save("saved.safetensors")
local expected = instance:run("draw").noise[4]
local other = program:open { seed = 5 }
refused("needs the input", other.run, other, "act")
assert(other:run("draw").noise[4] ~= expected)
other:load("saved.safetensors")
other:move { backend = arg[1] }
assert(other:run("draw").noise[4] == expected and other:read("weight")[1][1] == before)
refused("missing.safetensors", other.load, other, "missing.safetensors")
other:close()
refused("closed", other.read, other, "weight")

-- The accumulator.
local a = nnc.sparse.from_list { { 4, 2 }, { 1, -1 } }
local b = nnc.sparse.from_log_list { { 4, math.log(3), -math.huge }, { 0, 900, 900 } }
b:add(1, 0.5)
local sum = nnc.sparse.union { a, b }
local items = sum:list()
assert(#items == 3 and items[1][2] == 0 and near(items[2][2], -0.5) and items[3][1] == 4 and near(items[3][2], 5))
assert(#nnc.sparse.union {}:list() == 0)
instance:write("weight", { 0, 0, 0, 0, 0, 0 })
assert(instance:apply("weight", sum, 2) and near(instance:read("weight")[2][2], -10))
sum:add_log(0, 1000, 0)
assert(instance:apply("weight", sum, 1) == nil and near(instance:read("weight")[1][2], 1))
refused("item 2", nnc.sparse.from_list, { { 0, 1 }, { 1, 0 / 0 } })
refused("item 1", nnc.sparse.from_log_list, { { 0, 1 } })

-- Another script's program.
assert(nnc.load("walk.lua"):open():run("train").distance >= 1)
refused("absent.lua", nnc.load, "absent.lua")
print("all passed")
