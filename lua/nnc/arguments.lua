-- Optional arguments as PyTorch takes them: in order, and then by name in a last table.
local check = require "nnc.check"

--- `parameters` is a list of `{ name, reader }`, with readers from "nnc.option". Returns the values by name.
return function(parameters, ...)
  local given, named, readers = table.pack(...), {}, {}
  local last = given[given.n]
  if check.is_plain(last) and last[1] == nil then
    for name, value in next, last do named[name] = value end
    given.n = given.n - 1
  end
  if given.n > #parameters then check.fail("expected at most %d optional arguments, found %d", #parameters, given.n) end
  for k, parameter in ipairs(parameters) do
    local name = parameter[1]
    readers[name] = parameter[2]
    if k <= given.n and given[k] ~= nil then
      if named[name] ~= nil then check.fail("'%s' is given twice", name) end
      named[name] = given[k]
    end
  end
  return check.options(named, readers)
end
