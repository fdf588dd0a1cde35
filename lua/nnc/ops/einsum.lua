-- Einstein's notation. A term is a tensor `x` with one of `labels` for each axis; the dots' labels are numbers.
local check = require "nnc.check"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"

---@class nnc.operations
local ops = tensor.operations

--- `spare` is how many axes the dots stand for. They line up from the last, as in broadcasting.
local function labels_of(subscripts, spare)
  local before, after = subscripts:match "^(%a*)%.%.%.(%a*)$"
  before = before or subscripts:match "^%a*$" or check.fail("expected letters and '...', found '%s'", subscripts)
  local labels = {}
  for letter in before:gmatch "." do labels[#labels + 1] = letter end
  for number = after and spare or 0, 1, -1 do labels[#labels + 1] = number end
  for letter in (after or ""):gmatch "." do labels[#labels + 1] = letter end
  return labels
end

--- The terms, each label's size, and the most axes that dots stand for.
local function read_terms(left, operands)
  local terms, sizes, most_spare = {}, {}, 0
  for subscripts in (left .. ","):gmatch "([^,]*)," do terms[#terms + 1] = subscripts end
  if #terms ~= #operands then check.fail("expected %d tensors for '%s', found %d", #terms, left, #operands) end
  for k, subscripts in ipairs(terms) do
    local x = tensor.float(operands[k], "an operand")
    local spare = #x.shape - select(2, subscripts:gsub("%a", ""))
    terms[k], most_spare = { x = x, labels = labels_of(subscripts, spare) }, math.max(most_spare, spare)
    if #terms[k].labels ~= #x.shape then check.fail("'%s' does not fit %s", subscripts, shapes.text(x.shape)) end
    for axis, label in ipairs(terms[k].labels) do
      local size, known = x.shape[axis], sizes[label] or 1
      if size ~= known and size > 1 and known > 1 then
        check.fail("'%s' is both %d and %d long", type(label) == "string" and label or "...", known, size)
      end
      sizes[label] = math.max(size, known)
    end
  end
  return terms, sizes, most_spare
end

--- The dots, and then the letters that occur once, in order.
local function implicit_result(left)
  local once = {}
  for letter in left:gmatch "%a" do
    if select(2, left:gsub(letter, "")) == 1 then once[#once + 1] = letter end
  end
  table.sort(once)
  return "..." .. table.concat(once)
end

--- Those of the labels that are in the set, or with `wanted` false those that are not, each once.
local function among(labels, set, wanted)
  local chosen, seen = {}, {}
  for _, label in ipairs(labels) do
    if (set[label] ~= nil) == wanted and not seen[label] then chosen[#chosen + 1], seen[label] = label, true end
  end
  return chosen
end

--- From each label to its place in the list.
local function places(labels)
  local place = {}
  for k, label in ipairs(labels) do place[label] = k end
  return place
end

local function shape_of(labels, sizes)
  local shape = {}
  for k, label in ipairs(labels) do shape[k] = sizes[label] end
  return shape
end

--- The product of one or two terms, summed over all but the labels `kept`.
local function combine(kept, sizes, a, b)
  local summed = among(shapes.join(a.labels, b and b.labels), places(kept), false)
  local loops = shapes.join(kept, summed)
  local loop_of, shape = places(loops), check.limits(shape_of(kept, sizes))
  local function map_of(term)
    local map = {}
    for axis, label in ipairs(term.labels) do map[axis] = term.x.shape[axis] > 1 and { [loop_of[label]] = 1 } or {} end
    return map
  end
  local function spread(term) return tensor.view(term.x, shape_of(loops, sizes), map_of(term)) end
  local x = not b and spread(a):sum(shapes.axes(#kept + 1, #loops))
    or #summed == 0 and spread(a) * spread(b)
    or tensor.contract(shape, shape_of(summed, sizes), a.x, map_of(a), b.x, map_of(b))
  return { x = x, labels = kept }
end

--- The tensors are multiplied from left to right.
---@type fun(equation: string, ...: nnc.Tensor|nnc.Tensor[]): nnc.Tensor
function ops.einsum(equation, ...)
  equation = check.type(equation, "the equation", "string"):gsub("%s", "")
  local left, right = equation:match "^(.-)%->(.*)$"
  local terms, sizes, spare = read_terms(left or equation, check.is_plain((...)) and ... or { ... })
  local result = labels_of(right or implicit_result(equation), spare)
  if #among(result, sizes, true) < #result then
    check.fail("expected each letter of the result '%s' once, and in an operand too", right)
  end
  local product = terms[1]
  for k = 2, #terms - 1 do
    local needed = result
    for later = k + 1, #terms do needed = shapes.join(needed, terms[later].labels) end
    local kept = among(shapes.join(product.labels, terms[k].labels), places(needed), true)
    product = combine(kept, sizes, product, terms[k])
  end
  return combine(result, sizes, product, #terms > 1 and terms[#terms] or nil).x
end
