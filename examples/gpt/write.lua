-- Continues a prompt with the weights that model.lua learned.
--   nnc run examples/gpt/write.lua WEIGHTS PROMPT [BYTES]
local nnc = require "nnc"

local weights, text, count = arg[1], arg[2], tonumber(arg[3] or 400)
assert(text and text ~= "" and count, "usage: nnc run write.lua WEIGHTS PROMPT [BYTES]")

local gpt <close> = nnc.load("model.lua"):open()
gpt:load(weights)
local context = gpt:read("position").shape[1]

for _ = 1, count do
  local recent = text:sub(-context)
  local padded = recent .. (" "):rep(context - #recent) -- attention is causal, so the padding is never seen
  text = text .. string.char(gpt:run("sample", { text = { padded:byte(1, -1) } }).drawn[1][#recent])
end
print(text)
