local check = require "nnc.check"
local layer = require "nnc.layer"
local making = require "nnc.ops.making"
local module = require "nnc.module"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local window = require "nnc.window"

---@class nnc.nn
local nn = module.nn

--- A view of `x` as [batch, channels, window, place in it, window, place in it...], the axes of those places, and the
--- coordinates that it reads. Where windows do not overlap it only splits axes, so its gradient is elementwise.
local function windows_of(x, geometry)
  local shape, map, places = { x.shape[1], x.shape[2] }, shapes.identity(2), {}
  for k, count in ipairs(window.counts(geometry, x.shape)) do
    places[k] = 2 * k + 2
    shape[places[k] - 1], shape[places[k]] = count, geometry.kernel[k]
    map[k + 2] = window.coordinate(geometry, k, places[k] - 1, places[k])
  end
  return tensor.view(x, shape, map), places, map
end

local function max_pool(x, geometry)
  local windows, places, map = windows_of(x, geometry)
  local shape = windows.shape
  local order, stride = {}, 1 -- counts down in row-major order, so that the first of equal elements is the largest
  for k = #places, 1, -1 do
    order[places[k]], stride = -stride, stride * geometry.kernel[k]
    if geometry.before[k] > 0 or geometry.ceil_mode then
      local at = tensor.iota(shape, map[k + 2])
      windows = (at:ge(0) * at:lt(x.shape[k + 2])):where(windows, -math.huge)
    end
  end
  local largest = windows:max(places)
  local function spread(pooled) return tensor.view(pooled, shape, shapes.map { 1, 2, 3, places[2] and 5 }) end
  return tensor.with_gradient(largest, { windows }, function(g)
    local rank = tensor.iota(shape, order)
    local first = windows:eq(spread(largest)):where(rank, -stride):max(places)
    return rank:eq(spread(first)):where(spread(g), 0)
  end)
end

local function read_geometry(rank, kernel, options, more)
  kernel = option.required(option.per_axis(rank, nil, 1))(kernel, "the kernel size")
  local o = check.options(options, option.merge({
    stride = option.per_axis(rank, kernel, 1), padding = option.per_axis(rank, 0, 0), ceil_mode = option.flag(false),
  }, more), "stride")
  o.kernel, o.before, o.after, o.dilation = kernel, o.padding, o.padding, o.dilation or { 1, 1 }
  for k, padding in ipairs(o.padding) do
    check.that(padding <= kernel[k] // 2, "padding", ("at most half the kernel's %d"):format(kernel[k]), padding)
  end
  return o
end

---@class nnc.PoolOptions
---@field stride? integer|integer[] the kernel's size by default
---@field padding? integer|integer[]
---@field ceil_mode? boolean
---@field dilation? integer|integer[] of a maximum
---@field count_include_pad? boolean of an average
---@field divisor_override? integer of an average

---@alias nnc.Pool fun(kernel: integer|integer[], options?: integer|nnc.PoolOptions): nnc.Module

---@return nnc.Pool
local function max_pooling(rank)
  return function(kernel, options)
    local geometry = read_geometry(rank, kernel, options, { dilation = option.per_axis(rank, 1, 1) })
    local function pool(x) return max_pool(layer.image(x, rank), geometry) end
    return module.stateless(("MaxPool%dd"):format(rank), pool)
  end
end

nn.MaxPool1d = max_pooling(1)
nn.MaxPool2d = max_pooling(2)

--- How many elements count towards each window's average along the k-th axis.
local function counted_elements(o, k, size, count)
  local start = making.arange(count) * o.stride[k] - o.padding[k]
  local margin = o.count_include_pad and o.padding[k] or 0
  return (start + o.kernel[k]):minimum(size + margin) - start:maximum(-margin)
end

local function average_pool(x, o)
  local windows, places = windows_of(x, o)
  local sums = windows:sum(places)
  if o.divisor_override or o.count_include_pad and not o.ceil_mode then
    return sums * (1 / (o.divisor_override or shapes.elements(o.kernel)))
  end
  local heights = counted_elements(o, 1, x.shape[3], sums.shape[3])
  return sums / (heights:unsqueeze(2) * counted_elements(o, 2, x.shape[4], sums.shape[4]))
end

---@type nnc.Pool
function nn.AvgPool2d(kernel, options)
  local o = read_geometry(2, kernel, options,
    { count_include_pad = option.flag(true), divisor_override = option.integer(nil, 1) })
  return module.stateless("AvgPool2d", function(x) return average_pool(layer.image(x, 2), o) end)
end

--- The [count, size] matrix whose row i averages the elements from floor(i size / count) to below
--- ceil((i + 1) size / count).
local function averaging_matrix(count, size)
  local lead = tensor.iota({ count, size }, { -size, count })
  local inside = lead:gt(-count) * lead:lt(size)
  return inside / inside:sum(2, true)
end

local function adaptive_average_pool(x, sizes)
  local batch, channels, height, width = table.unpack(x.shape)
  if height % sizes[1] == 0 and width % sizes[2] == 0 then
    return x:reshape(batch, channels, sizes[1], height // sizes[1], sizes[2], width // sizes[2]):mean { 4, 6 }
  end
  return averaging_matrix(sizes[1], height):matmul(x:linear(averaging_matrix(sizes[2], width)))
end

---@type fun(size: integer|integer[]): nnc.Module
function nn.AdaptiveAvgPool2d(size)
  local sizes = option.required(option.per_axis(2, nil, 1))(size, "the output size")
  return module.stateless("AdaptiveAvgPool2d", function(x) return adaptive_average_pool(layer.image(x, 2), sizes) end)
end
