-- A program's `data` table: where its rows are, and how to read them.
local check = require "nnc.check"
local option = require "nnc.option"

---@class nnc.Data
---@field train? string|table<string, string> one file for all fields, or a file for each
---@field test? string|table<string, string>
---@field columns? table<string, string|string[]> the CSV columns of each field
---@field missing? number|"previous"|"drop" what an empty CSV cell means
---@field window? integer consecutive CSV lines in a row
---@field stride? integer bytes between the windows of a text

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

local function columns_reader(fields)
  return option.new(nil, function(given)
    local columns = {}
    for field, names in pairs(check.type(given, "data.columns", "table")) do
      check.member("field", field, fields)
      names = type(names) == "string" and { names } or check.list(names, "data.columns." .. field)
      for _, name in ipairs(names) do check.type(name, "the name of a column", "string") end
      columns[#columns + 1] = { field = field, names = names }
    end
    return columns
  end)
end

local function read_missing(given)
  if type(given) == "number" then return check.number(given, "data.missing") end
  local known = given == nil or given == "previous" or given == "drop"
  return check.that(known, "data.missing", "a number, 'previous' or 'drop'", given)
end

function data.read(given, script, fields)
  local files = files_reader(script, fields)
  return check.options(given, {
    train = files, test = files, columns = columns_reader(fields), missing = read_missing,
    window = option.integer(nil, 1), stride = option.integer(nil, 1),
  })
end

return data
