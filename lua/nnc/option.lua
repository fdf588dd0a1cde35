-- Readers of options for `check.options`. Each constructor takes the default first.
local check = require "nnc.check"

local option = {}

function option.new(default, read)
  return function(value, name)
    if value == nil then value = default end
    if value ~= nil then return read(value, name) end
  end
end

function option.any(value) return value end

function option.required(read)
  return function(value, name)
    if value == nil then check.fail("'%s' is missing", name) end
    return read(value, name)
  end
end

--- Of a Lua type.
function option.of(type, default)
  return option.new(default, function(value, name) return check.type(value, name, type) end)
end

function option.flag(default) return option.of("boolean", default) end

function option.number(default, low, high)
  return option.new(default, function(value, name) return check.number(value, name, low, high) end)
end

function option.integer(default, least)
  return option.new(default, function(value, name) return check.integer(value, name, least) end)
end

--- One of the words that follow the default, or that itself.
function option.choice(default, ...)
  local known = {}
  for _, word in ipairs { default, ... } do known[word] = word end
  return option.new(default, function(value, name) return check.member(name, value, known) end)
end

--- One whole number for each of `count` axes, or one for all of them.
function option.per_axis(count, default, least)
  return option.new(default, function(value, name)
    local is_list, values = check.is_plain(value), {}
    if is_list and #value ~= count then check.fail("expected %d numbers for %s, found %d", count, name, #value) end
    for k = 1, count do values[k] = check.integer(is_list and value[k] or value, name, least) end
    return values
  end)
end

--- Two numbers in a range.
function option.pair(default, low, high)
  return option.new(default, function(value, name)
    check.that(check.is_plain(value) and #value == 2, name, "a list of two numbers", value)
    return { check.number(value[1], name .. "[1]", low, high), check.number(value[2], name .. "[2]", low, high) }
  end)
end

--- The readers of several tables in one.
function option.merge(...)
  local merged = {}
  for _, readers in ipairs { ... } do
    for name, read in next, readers do merged[name] = read end
  end
  return merged
end

return option
