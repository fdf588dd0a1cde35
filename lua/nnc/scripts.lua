-- Loading users' scripts, in a Lua that behaves the same way every time.
local check = require "nnc.check"
local data = require "nnc.data"
local program = require "nnc.program"

local scripts = {}

local TYPE_ORDER = { number = 1, string = 2, boolean = 3 }

local function key_precedes(a, b)
  if type(a) ~= type(b) then return TYPE_ORDER[type(a)] < TYPE_ORDER[type(b)] end
  if type(a) == "boolean" then return b and not a end
  return a < b
end

local unordered_pairs = pairs

--- Numbers, then strings, then booleans, each in order. Other keys have no order, and come last.
local function ordered_pairs(map)
  local meta = debug.getmetatable(map)
  if meta and meta.__pairs then return unordered_pairs(map) end
  if type(map) ~= "table" then error(("bad argument #1 to 'pairs' (table expected, got %s)"):format(type(map)), 2) end
  local keys, others, position = {}, {}, 0
  for key in next, map do table.insert(TYPE_ORDER[type(key)] and keys or others, key) end
  table.sort(keys, key_precedes)
  table.move(others, 1, #others, #keys + 1, keys)
  return function()
    repeat position = position + 1 until keys[position] == nil or rawget(map, keys[position]) ~= nil
    if keys[position] ~= nil then return keys[position], map[keys[position]] end
  end, map, nil
end

function scripts.make_repeatable()
  _G.pairs = ordered_pairs
  math.randomseed(0)
end

--- `require` in the script finds the files beside it.
function scripts.run(path, ...)
  local chunk, problem = loadfile(path, "t")
  if not chunk then error(problem:find(path, 1, true) and problem or path .. ": " .. problem, 0) end
  package.path = data.beside(path, "?.lua;") .. package.path
  return chunk(...)
end

function scripts.load(path)
  local result = scripts.run(path)
  if program.is(result) then return result end
  error(("%s: expected the script to end with `return nnc.model {...}`, nnc.program or nnc.search, but it returned %s")
    :format(path, result == nil and "nothing" or check.describe(result)), 0)
end

return scripts
