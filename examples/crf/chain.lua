-- A linear-chain CRF with two labels. Each position has some features, and each feature has a weight for each of the
-- four moves from the previous label to this one: move 2 * previous + label + 1. A chain starts from label 0.
local nnc = require "nnc"

local chain = { ROWS = 1 << 17 }

local function log_add(a, b) return math.max(a, b) + math.log(1 + math.exp(-math.abs(a - b))) end

--- The program that holds the weights, and sums them into the scores of each position's moves.
function chain.program(features_each)
  local net = nnc.nn.Embedding(chain.ROWS, 4)
  nnc.init.zeros(net.weight)
  local scores = { inputs = { features = nnc.index(chain.ROWS, features_each) }, run = function(b)
    return net(b.features):sum(2)
  end }
  return nnc.program { net = net, batch = 64, entries = { scores = scores } }
end

--- The log-probability of each move at each position, by the forward-backward algorithm.
function chain.marginals(scores)
  local before, after, marginals = { { 0, -math.huge } }, { 0, 0 }, {}
  for t, s in ipairs(scores) do
    local a = before[t]
    before[t + 1] = { log_add(a[1] + s[1], a[2] + s[3]), log_add(a[1] + s[2], a[2] + s[4]) }
  end
  local total = log_add(table.unpack(before[#scores + 1]))
  for t = #scores, 1, -1 do
    local a, s = before[t], scores[t]
    local rest = { s[1] + after[1], s[2] + after[2], s[3] + after[1], s[4] + after[2] }
    marginals[t] = {}
    for move = 1, 4 do marginals[t][move] = a[(move + 1) // 2] + rest[move] - total end
    after = { log_add(rest[1], rest[2]), log_add(rest[3], rest[4]) }
  end
  return marginals
end

--- The gradient of the labels' negated log-likelihood: the expected counts less the observed ones.
function chain.gradient(features, labels, scores)
  local gradient = nnc.sparse.new()
  for t, marginal in ipairs(chain.marginals(scores)) do
    local observed = 2 * (labels[t - 1] or 0) + labels[t] + 1
    for _, feature in ipairs(features[t]) do
      for move = 1, 4 do
        gradient:add_log(4 * feature + move - 1, marginal[move], move == observed and 0 or -math.huge)
      end
    end
  end
  return gradient
end

--- The likelier label at each position.
function chain.labels(scores)
  local labels = {}
  for t, marginal in ipairs(chain.marginals(scores)) do
    labels[t] = math.exp(marginal[2]) + math.exp(marginal[4]) > 0.5 and 1 or 0
  end
  return labels
end

return chain
