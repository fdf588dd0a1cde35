local check = require "nnc.check"
local optimizer = require "nnc.optimizer"
local option = require "nnc.option"
local tensor = require "nnc.tensor"

---@class nnc.optim
local optim = optimizer.optim

local function read_names(names)
  for _, name in ipairs(check.list(names, "state")) do check.type(name, "each item of state", "string") end
  return names
end

local custom = {
  options = {
    lr = option.number(1e-3, 0), state = option.new({}, read_names), update = option.required(option.of "function"),
  },
}

local function like(p, value, what)
  value = tensor.float(value, what)
  return #value.shape == 0 and tensor.broadcast(value, p.shape) or check.same_shape(value, p, what)
end

function custom.update(p, g, state, now, o)
  local old, known = {}, {}
  for _, name in ipairs(o.state) do old[name], known[name] = state[name], true end
  local new_p, new = o.update(p, g, old, { lr = now.lr, step = now.step })
  if new == nil and #o.state == 0 then new = {} end
  for name, value in pairs(check.that(check.is_plain(new), "the second result of update", "the new state", new)) do
    check.member("state", name, known)
    state[name] = like(p, value, ("the state '%s'"):format(name))
  end
  return like(p, new_p, "the new parameter")
end

---@class nnc.CustomOptions: nnc.OptimizerOptions
---@field state? string[] tensors shaped like each parameter, zero at first
---@field update fun(p: nnc.Tensor, g: nnc.Tensor, state: table<string, nnc.Tensor>, now: table): nnc.Tensor, table

--- `now.lr` includes the schedule, and `now.step` counts the updates made so far.
---@type fun(options: nnc.CustomOptions): nnc.Optimizer
function optim.custom(options) return optimizer.new("custom", custom, options) end
