local check = require "nnc.check"
local gradients = require "nnc.gradients"
local making = require "nnc.ops.making"
local module = require "nnc.module"
local option = require "nnc.option"
local shapes = require "nnc.shape"
local tensor = require "nnc.tensor"
local variable = require "nnc.variable"

---@class nnc.nn
local nn = module.nn

local MODES = { auto = 0, random = 1, mean = 2 }

local vae_options = { kld = option.number(0.01, 0), mode = option.choice("auto", "random", "mean") }

local function forward(self, x)
  local trace = tensor.tracing()
  x = tensor.float(x, "the input")
  if (x.shape[#x.shape] or 1) % 2 ~= 0 then
    check.fail("expected an even width, for a mean and a log-variance, found %s", shapes.text(x.shape))
  end
  local mean, log_variance = x:chunk(2, -1)
  local divergence = 0.5 * (mean ^ 2 + log_variance:expm1() - log_variance):sum(-1):mean()
  gradients.public.add_loss(self.kld * divergence)
  local draws = trace.training and self.mode:ne(MODES.mean) or self.mode:eq(MODES.random)
  local sample = mean + draws:where((0.5 * log_variance):exp() * making.randn(mean.shape), 0)
  trace:check("finite", sample) -- a later layer could flatten an overflow into an ordinary number
  return sample
end

--- Splits the last axis into a mean and a log-variance, draws from that normal distribution, and adds `kld` times its
--- divergence from the standard one to the loss. `kld` and `mode` are settings under the layer's path.
---@type fun(options?: { kld?: number, mode?: "auto"|"random"|"mean" }): nnc.Module
function nn.VAE(options)
  local o = check.options(options, vae_options, "kld")
  return module.new("VAE", {
    kld = variable.new("setting", {}, o.kld), mode = variable.new("setting", {}, MODES[o.mode]), forward = forward,
  })
end
