-- nnc.search: minimises a loss that has no gradient, by estimating one from random samples around an estimate.
local check = require "nnc.check"
local field = require "nnc.field"
local gradients = require "nnc.gradients"
local making = require "nnc.ops.making"
local module = require "nnc.module"
local optimizer = require "nnc.optimizer"
local option = require "nnc.option"
local program = require "nnc.program"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

local ops = tensor.operations

---@class nnc.SearchOptions: nnc.ProgramOptions
---@field samples integer how many are tried at once, the estimate included
---@field start? number[] the first estimate
---@field inputs? table<string, nnc.Field> with `net`, in place of `start`
---@field forward? fun(b: table<string, nnc.Tensor>): nnc.Tensor by default, `net` on the only input
---@field loss? fun(samples: nnc.Tensor): nnc.Tensor one loss for each row, for the entry `train`
---@field std? number
---@field optimizer? nnc.Optimizer

---@class nnc.searches
local public = {}

local search_options = option.merge(program.options, {
  samples = option.required(option.integer(nil, 2)),
  start = option.new(nil, check.list),
  inputs = option.of "table",
  forward = option.of "function",
  loss = option.of "function",
  std = option.number(0.3, 0),
  optimizer = option.new(nil, optimizer.check),
})

--- A vector of the estimate's size, cut into the shapes of the parameters.
local function split(vector, parameters)
  local pieces, first = {}, 1
  for k, p in ipairs(parameters) do
    local length = shapes.elements(p.shape)
    pieces[k], first = vector:narrow(1, first, length):reshape(p.shape), first + length
  end
  return pieces
end

local function ask(search)
  local pieces = {}
  for k, p in ipairs(search.parameters) do pieces[k] = p:reshape(-1) end
  local shape = { search.samples, search.size }
  return ops.cat(pieces) + tensor.iota(shape, { 1 }):eq(0):where(0, search.std * making.randn(shape))
end

local function tell(search, samples, losses)
  tensor.trace:check("finite", losses)
  local offsets = samples - samples:select(1, 1)
  local directions = offsets / (offsets * offsets):sum(2, true):maximum(1e-16)
  local gradient = (losses - losses:select(1, 1)):matmul(directions) * (search.size / (samples.shape[1] - 1))
  gradients.public.update(search.parameters, split(gradient, search.parameters), search.optimizer)
end

local function train(search)
  local samples = ask(search)
  local losses = tensor.float(search.loss(samples), "the result of loss")
  check.same_shape(losses, { shape = { search.samples } }, "the result of loss")
  tell(search, samples, losses)
  return { loss = losses:select(1, 1) }
end

--- The input `samples`, if the caller has written any that `tell` has not had; otherwise those of the last `ask`.
local function current_samples(search, written)
  if not shapes.equal(written.shape, search.asked.shape) then return written end
  return ops.where(written:ne(0):max() * written:ne(search.told):max(), written, search.asked)
end

--- Runs each row of the inputs with the parameters taken from the same row of the samples.
local function act(search, b)
  local samples, rows = current_samples(search, b.samples), {}
  for row = 1, samples.shape[1] do
    local inputs = {}
    for name in pairs(search.inputs) do inputs[name] = b[name]:narrow(1, row, 1) end
    for k, value in ipairs(split(samples:select(1, row), search.parameters)) do
      tensor.trace.values[search.parameters[k]] = value
    end
    rows[row] = search.forward(inputs)
  end
  return ops.cat(rows, 1)
end

local function samples_state(search, name)
  local state = variable.new("state", { search.samples, search.size })
  state.variable.name = name
  return state
end

--- Keeps samples for `act`, in a search that has that entry.
local function remember(state, samples)
  if state and shapes.equal(state.shape, samples.shape) then variable.public.assign(state, samples) end
  return samples
end

local function net_of_start(start)
  local values = making.tensor(start)
  check.that(#values.shape == 1, "start", "a list of numbers", values)
  return module.new("Module", { estimate = variable.new("parameter", values.shape, function() return values end) })
end

local function search_entries(search)
  local samples = { samples = field.public.f32(search.size) }
  if search.inputs then
    search.asked, search.told = samples_state(search, "search.asked"), samples_state(search, "search.told")
    samples.samples.is_optional = true
  end
  return {
    ask = { run = function() return { samples = remember(search.asked, ask(search)) } end },
    tell = {
      batch = search.samples, inputs = option.merge(samples, { losses = field.public.f32() }),
      run = function(b) tell(search, remember(search.told, b.samples), b.losses) end,
    },
    train = search.loss and { run = function() return train(search) end },
    act = search.inputs and {
      batch = search.samples, inputs = option.merge(search.inputs, samples),
      run = function(b) return act(search, b) end,
    },
    predict = search.inputs and { inputs = search.inputs, run = search.forward },
  }
end

--- A program with the entries `ask` and `tell`; `train`, given a loss; and `act` and `predict`, given a net.
---@type fun(options: nnc.SearchOptions): nnc.Program
function public.search(options)
  local search = check.options(options, search_options)
  if (search.start == nil) == (search.net == nil) or (search.net == nil) ~= (search.inputs == nil) then
    check.fail("expected either 'start', or 'net' and 'inputs'")
  end
  if search.net then
    if search.inputs.samples or search.inputs.losses then check.fail("the inputs 'samples' and 'losses' are taken") end
    search.forward = search.forward or program.default_forward(search.net, search.inputs)
  else
    search.net = net_of_start(search.start)
  end
  search.parameters, search.size = {}, 0
  for _, p in ipairs((module.parameters(search.net))) do
    if not p.variable.frozen then
      search.parameters[#search.parameters + 1], search.size = p, search.size + shapes.elements(p.shape)
    end
  end
  if search.size == 0 then check.fail("the net has no parameters to search over") end
  search.batch = search.batch or search.samples
  search.std = variable.public.setting("std", search.std)
  search.optimizer = search.optimizer or optimizer.optim.adam { lr = 0.1, amsgrad = "corrected" }
  return program.new(search, search_entries(search))
end

return public
