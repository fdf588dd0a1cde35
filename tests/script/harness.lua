-- A suite is a script for `nnc run` that calls `test` for each case, and then `finish`.
local nnc = require "nnc"

local harness = {}
local count, failures = 0, 0

function harness.test(name, body)
  local passed, problem = xpcall(body, debug.traceback)
  count = count + 1
  if not passed then
    failures = failures + 1
    print(("FAIL %s: %s"):format(name, problem))
  end
end

function harness.finish()
  assert(count > 0 and failures == 0, ("%d of %d tests failed"):format(failures, count))
  print(count .. " tests passed")
end

--- The numbers in a number, an array or nested lists.
function harness.flat(values, into)
  into = into or {}
  if type(values) == "userdata" then values = values:table() end
  if type(values) == "number" then into[#into + 1] = values end
  for _, item in ipairs(type(values) == "table" and values or {}) do harness.flat(item, into) end
  return into
end

function harness.near(found, expected, tolerance)
  found, expected = harness.flat(found), harness.flat(expected)
  assert(#found == #expected and #found > 0, ("expected %d numbers, found %d"):format(#expected, #found))
  for k, wanted in ipairs(expected) do
    local close = math.abs(found[k] - wanted) <= (tolerance or 1e-5 * math.max(1, math.abs(wanted)))
    if not close then error(("at %d, expected %.9g, found %.9g"):format(k, wanted, found[k]), 2) end
  end
end

function harness.same(found, expected) harness.near(found, expected, 0) end

function harness.differ(a, b)
  assert(table.concat(harness.flat(a), " ") ~= table.concat(harness.flat(b), " "), "expected different values")
end

--- Takes the results of `instance:run`.
function harness.rejected(cause, outputs, reason)
  assert(outputs == nil, "expected a rejection")
  assert(reason:find(cause, 1, true), reason)
end

--- The mean, the deviation, the least and the greatest.
function harness.statistics(values)
  values = harness.flat(values)
  local sum, squares, least, greatest = 0, 0, math.huge, -math.huge
  for _, x in ipairs(values) do
    sum, squares, least, greatest = sum + x, squares + x * x, math.min(least, x), math.max(greatest, x)
  end
  return sum / #values, math.sqrt(squares / #values - (sum / #values) ^ 2), least, greatest
end

--- An instance with a training entry `step` that runs a function.
function harness.open(net, run, inputs, batch)
  local step = { training = true, run = run, inputs = inputs, batch = batch }
  return nnc.program { net = net, entries = { step = step } }:open()
end

--- The outputs of one run of a function.
function harness.evaluate(run, net)
  local instance <close> = harness.open(net, run)
  return assert(instance:run "step")
end

--- The values that `init` gives a tensor.
function harness.initial(x, seed)
  local instance <close> = nnc.program { net = nnc.nn.Module { x = x }, entries = { init = { run = function() end } } }
    :open { seed = seed }
  return instance:read "x"
end

--- A path that is removed when the variable holding it is closed.
function harness.scratch_file()
  return setmetatable({ path = os.tmpname() }, { __close = function(self) os.remove(self.path) end })
end

return harness
