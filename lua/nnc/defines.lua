-- nnc.args: the values that -D gave. It notes the names that scripts ask for, since any other is a misspelling.
local check = require "nnc.check"
local native = require "nnc.native"

local unread = {}

-- Among the notes, so that asking for a name that was not given leaves a trace pure.
native.notes.asked_defines = {}

local function read(args, name)
  if type(name) ~= "string" then return nil end
  local value = unread[name]
  native.notes.asked_defines[name], unread[name] = true, nil
  rawset(args, name, value)
  return value
end

local function read_all(args)
  local copy = {}
  for _, name in ipairs(check.names(unread)) do read(args, name) end
  for name, value in next, args do copy[name] = value end
  return pairs(copy)
end

local function override(args, name, value)
  if unread[name] ~= nil then native.warn(("-D %s has no effect: the script sets nnc.args.%s"):format(name, name)) end
  unread[name] = nil
  rawset(args, name, value)
end

-- The metatable is hidden, so that the table can serve as one of options.
local defines = {
  args = setmetatable({}, { __index = read, __newindex = override, __pairs = read_all, __metatable = false }),
}

--- Takes NAME=VALUE.
function defines.add(define)
  local name, text = define:match "^([^=]+)=(.*)$"
  if not name then check.fail("expected NAME=VALUE after -D, found '%s'", define) end
  unread[name] = text ~= "false" and (text == "true" or tonumber(text) or text)
  if text == "False" or text == "None" then
    native.warn(("-D %s gives a string, which Lua takes for true; write false"):format(define))
  end
end

function defines.warn_of_unread()
  for _, name in ipairs(check.names(unread)) do
    local nearest = native.nearest(name, check.names(native.notes.asked_defines))
    native.warn(("-D %s has no effect: the script never reads nnc.args.%s%s"):format(name, name,
      nearest and ("; did you mean '%s'?"):format(nearest) or ""))
  end
end

return defines
