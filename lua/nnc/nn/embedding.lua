local check = require "nnc.check"
local indexing = require "nnc.ops.indexing"
local layer = require "nnc.layer"
local making = require "nnc.ops.making"
local module = require "nnc.module"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

---@class nnc.nn
local nn = module.nn

--- The rows at a vector of positions. nnc.grad finds a sparse table's gradient through the lookups noted here.
local function look_up(weight, index, o)
  local padding = o.padding_idx and index:eq(o.padding_idx)
  local rows = indexing.rows(o.sparse and weight:detach() or weight, index)
  if o.sparse then
    local lookups = tensor.tracing().lookups
    lookups[weight] = lookups[weight] or {}
    table.insert(lookups[weight], { rows = rows, index = padding and padding:where(-1, index) or index })
    return rows
  end
  return padding and padding:unsqueeze(2):where(rows:detach(), rows) or rows
end

--- With `sparse`, a step updates only the rows that it reads. The row `padding_idx` (from 0) starts and stays zero.
---@type fun(count: integer, width: integer, options?: { sparse?: boolean, padding_idx?: integer }): nnc.Module
function nn.Embedding(count, width, options)
  local shape = { check.size(count, "the number of rows"), check.size(width, "the width") }
  local o = check.options(options, { sparse = option.flag(false), padding_idx = option.integer(nil, -shape[1]) })
  if o.padding_idx then
    o.padding_idx = check.that(o.padding_idx < shape[1], "padding_idx", "below " .. shape[1], o.padding_idx) % shape[1]
  end
  local function start()
    local values = making.randn(shape)
    return o.padding_idx and tensor.iota(shape, { 1 }):eq(o.padding_idx):where(0, values) or values
  end
  return module.new("Embedding", {
    weight = variable.new("parameter", shape, start),
    forward = function(self, ids)
      ids = tensor.index(ids, "the input")
      layer.input(self.weight, shape, "a weight")
      tensor.require_range(ids, shape[1])
      return look_up(self.weight, ids:reshape(-1), o):reshape(shapes.join(ids.shape, { shape[2] }))
    end,
  })
end
