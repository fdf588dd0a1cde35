-- The geometry of a window that slides over the axes after [batch, channels], for convolutions and pools.
--
-- A geometry has a list each for `kernel`, `stride`, `dilation`, and the padding `before` and `after`.
local check = require "nnc.check"
local shapes = require "nnc.shape"

local window = {}

--- The elements from a window's first to its last, along its k-th axis.
function window.span(geometry, k) return geometry.dilation[k] * (geometry.kernel[k] - 1) + 1 end

--- How many windows fit along each axis. With `ceil_mode`, the last may hang over the end.
function window.counts(geometry, shape)
  local counts = {}
  for k, stride in ipairs(geometry.stride) do
    local start_room = shape[k + 2] + geometry.before[k]
    local room = start_room + geometry.after[k] - window.span(geometry, k)
    counts[k] = (geometry.ceil_mode and room + stride - 1 or room) // stride + 1
    if geometry.ceil_mode and (counts[k] - 1) * stride >= start_room then counts[k] = counts[k] - 1 end
    if counts[k] < 1 then
      check.fail("the kernel %s spans %d along axis %d, but the input %s has only %d there, padding included",
        shapes.text(geometry.kernel), window.span(geometry, k), k + 2, shapes.text(shape),
        start_room + geometry.after[k])
    end
  end
  return counts
end

--- The k-th coordinate of an element, given the loop axes of its window and of its place in that.
function window.coordinate(geometry, k, window_axis, kernel_axis)
  return { [window_axis] = geometry.stride[k], [kernel_axis] = geometry.dilation[k], offset = -geometry.before[k] }
end

return window
