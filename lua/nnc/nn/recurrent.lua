-- Recurrences, unrolled, and their cells. Each layer projects the inputs of all steps in one contraction.
local check = require "nnc.check"
local layer = require "nnc.layer"
local module = require "nnc.module"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.nn
local nn = module.nn
local ops = tensor.operations

local MAX_STEPS, MAX_LAYERS = 4096, 1024

-- A cell's `step` takes one step's projected input, the weights `w`, and the states. Those are nil at first, unless the
-- caller gave them.
local lstm = { kind = "LSTM", gates = 4, states = { "h", "c" } }
local gru = { kind = "GRU", gates = 3, states = { "h" } }
local rnn = { kind = "RNN", gates = 1, states = { "h" }, options = { nonlinearity = option.choice("tanh", "relu") } }

function lstm.input_bias(w) return w.bias_ih and w.bias_ih + w.bias_hh end

function lstm.step(x, w, h, c)
  local input, forget, candidate, output = (h and x + h:linear(w.weight_hh) or x):chunk(4, 2)
  local written = input:sigmoid() * candidate:tanh()
  c = c and forget:sigmoid() * c + written or written
  return output:sigmoid() * c:tanh(), c
end

function gru.input_bias(w) return w.bias_ih end

function gru.step(x, w, h)
  local x_reset, x_update, x_new = x:chunk(3, 2)
  h = h or tensor.constant(x_new.shape, "f32", 0)
  local h_reset, h_update, h_new = h:linear(w.weight_hh, w.bias_hh):chunk(3, 2)
  local candidate = (x_new + (x_reset + h_reset):sigmoid() * h_new):tanh()
  return candidate + (x_update + h_update):sigmoid() * (h - candidate)
end

rnn.input_bias = lstm.input_bias

function rnn.step(x, w, h) return ops[w.nonlinearity](h and x + h:linear(w.weight_hh) or x) end

local WEIGHTS = { "weight_ih", "weight_hh", "bias_ih", "bias_hh" }

local function suffix(level, direction) return ("_l%d%s"):format(level - 1, direction == 2 and "_reverse" or "") end

--- Runs one direction of one layer. Returns its outputs, and its states after the last step.
local function unroll(cell, w, x, states, backwards)
  local projected, steps, outputs = x:linear(w.weight_ih, cell.input_bias(w)), x.shape[2], {}
  if steps == 1 and not states[1] then -- or the loss would not use weight_hh, and weight decay would skip it
    states[1] = tensor.constant({ x.shape[1], w.weight_hh.shape[2] }, "f32", 0)
  end
  for k = 1, steps do
    local step = backwards and steps + 1 - k or k
    states = { cell.step(projected:select(2, step), w, states[1], states[2]) }
    outputs[step] = states[1]
  end
  return ops.stack(outputs, 2), states
end

local function forward(self, cell, o, x, given)
  x = layer.input(x, { "batch", "steps", o.inputs })
  if x.shape[2] > MAX_STEPS then check.fail("%d steps pass the limit of %d in a recurrence", x.shape[2], MAX_STEPS) end
  local last = {}
  for s, name in ipairs(cell.states) do
    local shape = { o.num_layers * o.directions, x.shape[1], o.hidden }
    given[s], last[s] = given[s] and layer.input(given[s], shape, "a state " .. name), {}
  end
  for level = 1, o.num_layers do
    local outputs = {}
    for direction = 1, o.directions do
      local position, w, states = (level - 1) * o.directions + direction, { nonlinearity = o.nonlinearity }, {}
      for _, name in ipairs(WEIGHTS) do w[name] = self[name .. suffix(level, direction)] end
      for s in ipairs(cell.states) do states[s] = given[s] and given[s]:select(1, position) end
      outputs[direction], states = unroll(cell, w, x, states, direction == 2)
      for s, state in ipairs(states) do last[s][position] = state end
    end
    x = ops.cat(outputs, 3):dropout(level < o.num_layers and o.dropout or 0)
  end
  for s, states in ipairs(last) do last[s] = ops.stack(states, 1) end
  return x, table.unpack(last)
end

local recurrent_options = {
  num_layers = option.integer(1, 1), bias = option.flag(true), dropout = option.number(0, 0, 1),
  bidirectional = option.flag(false), batch_first = layer.batch_first,
}

---@class nnc.RecurrentOptions
---@field num_layers? integer
---@field bias? boolean
---@field dropout? number between layers
---@field bidirectional? boolean
---@field nonlinearity? "tanh"|"relu" of an RNN

---@return fun(inputs: integer, hidden: integer, options?: integer|nnc.RecurrentOptions): nnc.Module
local function recurrent(cell)
  return function(inputs, hidden, options)
    local o = check.options(options, option.merge(recurrent_options, cell.options), "num_layers")
    o.inputs, o.hidden = check.size(inputs, "the number of inputs"), check.size(hidden, "the hidden size")
    if o.num_layers > MAX_LAYERS then check.fail("%d layers pass the limit of %d", o.num_layers, MAX_LAYERS) end
    o.directions = o.bidirectional and 2 or 1
    local fields, rows = {}, cell.gates * o.hidden
    for level = 1, o.num_layers do
      local width = level == 1 and o.inputs or o.directions * o.hidden
      local sizes = { { rows, width }, { rows, o.hidden }, o.bias and { rows } or nil, o.bias and { rows } or nil }
      for direction = 1, o.directions do
        for k, shape in ipairs(sizes) do
          fields[WEIGHTS[k] .. suffix(level, direction)] = layer.uniform(shape, o.hidden)
        end
      end
    end
    function fields:forward(x, ...) return forward(self, cell, o, x, { ... }) end
    return module.new(cell.kind, fields)
  end
end

--- `lstm(x, h, c)` returns `output, h, c`. `x` is [batch, steps, inputs]; the optional states are
--- [layers, batch, hidden].
nn.LSTM = recurrent(lstm)
--- `gru(x, h)` returns `output, h`.
nn.GRU = recurrent(gru)
--- `rnn(x, h)` returns `output, h`.
nn.RNN = recurrent(rnn)

---@return fun(inputs: integer, hidden: integer, options?: boolean|{ bias: boolean }): nnc.Module
local function single_step(cell)
  return function(inputs, hidden, options)
    local o = check.options(options, { bias = option.flag(true) }, "bias")
    local whole, fields = recurrent(cell)(inputs, hidden, o), {}
    for _, name in ipairs(WEIGHTS) do fields[name] = whole[name .. suffix(1, 1)] end
    function fields:forward(x, ...)
      x = layer.input(x, { "batch", inputs })
      local states, shape = { ... }, { x.shape[1], hidden }
      for s, name in ipairs(cell.states) do
        states[s] = layer.input(states[s] or tensor.constant(shape, "f32", 0), shape, "a state " .. name)
      end
      return cell.step(x:linear(self.weight_ih, cell.input_bias(self)), self, states[1], states[2])
    end
    return module.new(cell.kind .. "Cell", fields)
  end
end

--- `cell(x, h, c)` returns `h, c`. `x` is [batch, inputs]; the optional states are [batch, hidden].
nn.LSTMCell = single_step(lstm)
--- `cell(x, h)` returns `h`.
nn.GRUCell = single_step(gru)
