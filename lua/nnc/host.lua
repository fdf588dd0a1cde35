-- What frontend/script calls: running scripts, and describing and tracing the programs that they return.
local check = require "nnc.check"
local Inventory = require "nnc.inventory"
local module = require "nnc.module"
local native = require "nnc.native"
local nnc = require "nnc"
local program = require "nnc.program"
local scripts = require "nnc.scripts"
local tensor = require "nnc.tensor"
local Trace = require "nnc.trace"

local host = { load = function(_, path) return scripts.load(path) end }

function host.program_methods() return program.methods end

--- `defines` are the NAME=VALUE words for nnc.args.
function host.start(defines)
  scripts.make_repeatable()
  for _, define in ipairs(defines) do
    local name, text = define:match "^([^=]+)=(.*)$"
    if not name then check.fail("expected NAME=VALUE after -D, found '%s'", define) end
    nnc.args[name] = text ~= "false" and (text == "true" or tonumber(text) or text)
  end
end

function host.run(arguments, path)
  arguments[0] = path
  _G.arg = arguments
  scripts.run(path, table.unpack(arguments))
end

--- Assigns the first values of those variables that have none yet.
local function initialise(trace)
  for _, x in ipairs(trace.inventory.list) do
    local start = x.variable.start
    if not trace.assignments[x] then
      trace:assign(x, type(start) == "number" and tensor.constant(x.shape, x.dtype, start) or start())
    end
  end
end

local function run_entry(trace, entry, rows)
  native.begin(entry.name, rows)
  if entry.name == "init" then initialise(trace) end
  local results = entry.run(trace:read_inputs())
  if entry.name == "init" then initialise(trace) end -- it may have brought in settings of its own
  trace:finish(results)
end

--- `extras` are further fields for the trace. Returns the trace.
local function trace_entry(self, entry, rows, extras)
  local trace <close> = Trace.open(self, entry, entry.batch > 0 and rows or 0)
  for key, value in next, extras or {} do trace[key] = value end
  native.at(self.site, ("entry '%s'"):format(entry.name), run_entry, trace, entry, trace.rows)
  return trace
end

--- The entry that runs `train` only to let one layer measure its input.
local function measuring_entry(train, layer, number)
  local function run(b)
    local trace = tensor.trace
    trace.measured, trace.guard = layer, false
    train.run(b)
    local kept = {}
    for _, x in ipairs((module.variables(layer))) do kept[x] = trace.assignments[x] end
    trace.assignments = kept
  end
  return { name = "measure." .. number, batch = train.batch, training = false, fields = train.fields, run = run }
end

local function values_in_order(map)
  local list = {}
  for k, name in ipairs(check.names(map)) do list[k] = map[name] end
  return list
end

--- Tries every entry, which also finds the program's settings and optimizer state, and returns its description.
function host.describe(self)
  check.that(program.is(self), "the receiver", "a program", self)
  self.inventory = native.at(self.site, nil, Inventory.new, self.net, self.fields)
  self.inventory:declare_all()
  local entries, measures = { self.entries.init }, {}
  for name, entry in pairs(self.entries) do
    if name ~= "init" then
      entries[#entries + 1] = entry
      local to_measure = trace_entry(self, entry, entry.batch, { to_measure = {} }).to_measure
      for k, layer in ipairs(name == "train" and entry.batch > 0 and to_measure or {}) do
        measures[k] = measuring_entry(entry, layer, k)
      end
    end
  end
  if self.has_own_init then trace_entry(self, self.entries.init, 0) end
  self.runnable = {}
  for _, list in ipairs { entries, measures } do
    for _, entry in ipairs(list) do self.runnable[entry.name] = entry end
  end
  return {
    path = self.path, batch = self.batch or self.entries.train and self.entries.train.batch, epochs = self.epochs,
    seed = self.seed, guard = self.guard, data = self.data,
    entries = entries, measures = measures, fields = values_in_order(self.fields),
  }
end

local function find_entry(self, name) return self.runnable[name] or check.unknown("entry", name, self.entries) end

--- `requests` are `{ entry, rows }`.
function host.trace(self, requests)
  self.inventory:declare_all()
  native.counters(check.names(self.runnable))
  local has_init = false
  for _, request in ipairs(requests) do
    local entry = find_entry(self, request.entry)
    if entry.batch > 0 then check.size(request.rows, "the batch") end
    trace_entry(self, entry, request.rows)
    has_init = has_init or entry.name == "init"
  end
  if not has_init then trace_entry(self, self.entries.init, 0) end
end

function host.layers(self, name)
  local entry, listing = find_entry(self, name), { depth = 0, paths = module.paths(self.net) }
  self.inventory:declare_all()
  trace_entry(self, entry, entry.batch, { listing = listing })
  return listing
end

return host
