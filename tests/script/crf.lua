-- The example's CRF.
local nnc = require "nnc"
local t = require "harness"

local chain = dofile((arg[0]:gsub("[^/]*$", "../../examples/crf/chain.lua", 1)))

t.test("the accumulated gradient is the one that nnc derives through logsumexp", function()
  local features, labels = { { 0, 1 }, { 2, 2 }, { 1, 3 }, { 0, 3 }, { 4, 1 } }, { 1, 0, 0, 1, 1 }
  local net = nnc.nn.Embedding(5, 4)
  local derived <close> = t.open(net, function(b)
    local scores = net(b.features):sum(2)
    local before, observed = nnc.tensor { 0, -math.huge }, 0
    for k, label in ipairs(labels) do
      local moves = scores:select(1, k):reshape(2, 2)
      before = (before:unsqueeze(2) + moves):logsumexp(1)
      observed = observed + moves:select(1, (labels[k - 1] or 0) + 1):select(1, label + 1)
    end
    return { scores = scores, gradient = nnc.grad(before:logsumexp() - observed, { net.weight })[1] }
  end, { features = nnc.index(5, 2) }, #labels)
  local out, accumulated = derived:run("step", { features = features }), {}
  for _, item in ipairs(chain.gradient(features, labels, out.scores:table()):list()) do
    accumulated[item[1] + 1] = item[2]
  end
  t.near(accumulated, out.gradient)
end)

t.finish()
