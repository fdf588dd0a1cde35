-- Learns to put the spaces back into a text, and tries that on its last tenth. The host sums each gradient in an
-- accumulator, and applies it to the few weights that it touches.
--   nnc run examples/crf/spaces.lua /usr/share/common-licenses/GPL-3 [EPOCHS]
local nnc = require "nnc"
local chain = require "chain"

local LENGTH, GAIN, TAU = 64, 0.1, 500
local SPANS = { { 0, -1 }, { -1, -1 }, { 0, 0 }, { -2, -1 }, { -1, 0 }, { 0, 1 }, { -3, -1 }, { -2, 0 }, { -1, 1 },
  { 0, 2 }, { -4, -1 }, { -2, 1 }, { 0, 3 } }

assert(arg[1], "usage: nnc run spaces.lua TEXT [EPOCHS]")
local file <close> = assert(io.open(arg[1]))
local letters, starts_word = {}, {}
for space, letter in file:read("a"):gmatch "(%s*)(%S)" do
  letters[#letters + 1], starts_word[#letters + 1] = letter, space == "" and 0 or 1
end

-- A feature is a hash of the letters in one span around a position.
local function features_at(position)
  local features = {}
  for k, span in ipairs(SPANS) do
    local hash = k
    for at = position + span[1], position + span[2] do hash = hash * 1000003 + (letters[at] or " "):lower():byte() end
    features[k] = hash * 0x9e3779b97f4a7c15 >> 32 & chain.ROWS - 1
  end
  return features
end

local lines = {}
for first = 1, #letters - LENGTH + 1, LENGTH do
  local line = { first = first, features = {}, labels = table.move(starts_word, first, first + LENGTH - 1, 1, {}) }
  for t = 1, LENGTH do line.features[t] = features_at(first + t - 1) end
  lines[#lines + 1] = line
end
local training = #lines * 9 // 10
assert(training > 0, "the text is too short")

local crf <close> = chain.program(#SPANS):open()
local function scores(line) return crf:run("scores", { features = line.features }).output:table() end
local function gradient(line) return chain.gradient(line.features, line.labels, scores(line)) end

for t = 0, tonumber(arg[2] or 10) * training // 2 do
  local pair = nnc.sparse.union { gradient(lines[math.random(training)]), gradient(lines[math.random(training)]) }
  assert(crf:apply("weight", pair, GAIN * TAU / (TAU + t)))
end

local right = 0
for k = training + 1, #lines do
  local line, restored = lines[k], {}
  for t, label in ipairs(chain.labels(scores(line))) do
    restored[t] = (" "):rep(label) .. letters[line.first + t - 1]
    if label == line.labels[t] then right = right + 1 end
  end
  if k <= training + 5 then print(table.concat(restored)) end
end
print(("right gaps between held-out letters: %.1f%%"):format(100 * right / (LENGTH * (#lines - training))))
