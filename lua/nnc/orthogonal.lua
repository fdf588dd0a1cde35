-- A random matrix with orthonormal rows or columns, from a few dozen matrix products whatever its size.
--
-- It is the polar factor of a normal matrix, which is distributed as the Q of PyTorch's QR factorisation is. A
-- Newton-Schulz step maps each singular value s to s (3 - s^2) / 2, and so drives those in (0, 1] to 1. Stretching them
-- first, as far as a bound on the least one allows, halves the number of steps.
local making = require "nnc.ops.making"

local MOST_STRETCH = 1.65 -- safely below the square root of 3, which would take 1 to 0
local UNLIKELY = 1e-6 -- about the chance that the least singular value starts below its bound

return function(rows, columns)
  local short, long = math.min(rows, columns), math.max(rows, columns)
  local x = making.randn(short, long)
  x = x * (x * x):sum():rsqrt()
  local least = UNLIKELY * (math.sqrt(long) - math.sqrt(short - 1)) / math.sqrt(short * long)
  while least < 1 - 1e-9 do
    local stretch = math.min(MOST_STRETCH, math.sqrt(3 / (1 + least + least ^ 2)))
    x = 1.5 * stretch * x - 0.5 * stretch ^ 3 * x:linear(x):matmul(x)
    least = stretch * least * (3 - (stretch * least) ^ 2) / 2
  end
  return rows <= columns and x or x:transpose(1, 2)
end
