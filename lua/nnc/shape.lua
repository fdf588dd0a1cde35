-- Shapes are lists of sizes. A map has one coordinate for each axis of the tensor that it reads, and a coordinate is
-- `{ [loop axis] = scale, ..., offset = n }`.
local shapes = {}

function shapes.copy(shape) return { table.unpack(shape) } end

function shapes.text(shape) return "[" .. table.concat(shape, ", ") .. "]" end

function shapes.slice(shape, first, last) return { table.unpack(shape, first, last or #shape) } end

function shapes.join(...)
  local joined = {}
  for _, part in ipairs { ... } do table.move(part, 1, #part, #joined + 1, joined) end
  return joined
end

function shapes.with(shape, axis, size)
  local changed = shapes.copy(shape)
  changed[axis] = size
  return changed
end

function shapes.elements(shape)
  local count = 1
  for _, size in ipairs(shape) do count = count * size end
  return count
end

function shapes.equal(a, b)
  if a == b then return true end
  if #a ~= #b then return false end
  for axis = 1, #a do
    if a[axis] ~= b[axis] then return false end
  end
  return true
end

--- The shape to which both broadcast, which may be one of the two, or nil.
function shapes.broadcast(a, b)
  if #a < #b then a, b = b, a end
  if #b == 0 or shapes.equal(a, b) then return a end
  local common = shapes.copy(a)
  for axis, size in ipairs(b) do
    local at = axis + #a - #b
    if size ~= 1 and common[at] ~= 1 and size ~= common[at] then return nil end
    common[at] = math.max(size, common[at])
  end
  return common
end

--- The axes from `first` to `last`.
function shapes.axes(first, last)
  local axes = {}
  for axis = first, last do axes[#axes + 1] = axis end
  return axes
end

--- The map that reads a tensor's k-th axis along the k-th of `axes`.
function shapes.map(axes)
  local map = {}
  for k, axis in ipairs(axes) do map[k] = { [axis] = 1 } end
  return map
end

function shapes.identity(rank) return shapes.map(shapes.axes(1, rank)) end

--- The map that broadcasts `shape` over the first `rank` loop axes.
function shapes.broadcast_map(shape, rank)
  local map = {}
  for axis, size in ipairs(shape) do map[axis] = size > 1 and { [axis + rank - #shape] = 1 } or {} end
  return map
end

return shapes
