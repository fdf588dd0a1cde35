-- A program's `data` table: where its rows are, and how to read them.
local check = require "nnc.check"
local option = require "nnc.option"

---@class nnc.Data
---@field train? string|table<string, string> one file for all fields, or a file for each
---@field test? string|table<string, string>
---@field header? boolean false for a table without one, whose columns are numbered from 1
---@field columns? table<string, nnc.Column|nnc.Column[]> a table's columns for each field
---@field missing? nnc.MissingRule|table<nnc.Column, nnc.MissingRule> what becomes of a missing cell
---@field window? integer consecutive lines of a table in a row
---@field stride? integer lines or bytes between windows
---@field horizon? integer lines from a window's last to its targets

---@alias nnc.Column string|integer
---@alias nnc.MissingRule number|"previous"|"drop"

local data = {}

--- A path that is relative to a script, as one that opens from the current folder.
function data.beside(script, path)
  return path:sub(1, 1) == "/" and path or (script and script:match "^.*/" or "") .. path
end

local function files_reader(script, fields)
  return option.new(nil, function(given, name)
    if type(given) == "string" then return { { path = data.beside(script, given) } } end
    local files = {}
    for field, path in pairs(check.that(check.is_plain(given), "data." .. name, "a path or a table of them", given)) do
      check.member("field", field, fields)
      path = check.type(path, ("data.%s.%s"):format(name, field), "string")
      files[#files + 1] = { field = field, path = data.beside(script, path) }
    end
    return files
  end)
end

--- Without a header, a column's name is its number.
local function column_name(column, has_header)
  if has_header then
    local expected = type(column) == "number" and "a string, or a number with header = false" or "a string"
    return check.that(type(column) == "string", "the name of a column", expected, column)
  end
  return tostring(check.size(type(column) == "string" and tonumber(column) or column, "a column, with header = false,"))
end

local function columns_reader(fields, has_header)
  return option.new(nil, function(given)
    local columns = {}
    for field, listed in pairs(check.type(given, "data.columns", "table")) do
      check.member("field", field, fields)
      local names = {}
      for k, column in ipairs(type(listed) == "table" and check.list(listed, "data.columns." .. field) or { listed }) do
        names[k] = column_name(column, has_header)
      end
      columns[#columns + 1] = { field = field, names = names }
    end
    return columns
  end)
end

local function check_rule(rule, what)
  if type(rule) == "number" then return check.number(rule, what) end
  return check.that(rule == "previous" or rule == "drop", what, "a number, 'previous' or 'drop'", rule)
end

local function missing_reader(has_header)
  return option.new(nil, function(given)
    if not check.is_plain(given) then return { { rule = check_rule(given, "data.missing") } } end
    local rules = {}
    for column, rule in pairs(given) do
      column = column_name(column, has_header)
      rules[#rules + 1] = { column = column, rule = check_rule(rule, "data.missing." .. column) }
    end
    return rules
  end)
end

function data.read(given, script, fields)
  local files, has_header = files_reader(script, fields), not given or given.header ~= false
  return check.options(given, {
    train = files, test = files, header = option.flag(true),
    columns = columns_reader(fields, has_header), missing = missing_reader(has_header),
    window = option.integer(nil, 1), stride = option.integer(nil, 1), horizon = option.integer(nil, 0),
  })
end

return data
