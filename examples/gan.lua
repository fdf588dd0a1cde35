-- A generator learns to draw points on a ring of radius 2, against a critic. Both update in one step.
--   nnc train examples/gan.lua --steps 4000
local nnc = require "nnc"
local nn = nnc.nn

local points, latent = 128, 8

local function mlp(inputs, outputs)
  return nn.Sequential {
    nn.Linear(inputs, 64), nn.LeakyReLU(0.2), nn.Linear(64, 64), nn.LeakyReLU(0.2), nn.Linear(64, outputs),
  }
end

local generator, critic = mlp(latent, 2), mlp(2, 1)
local generator_adam = nnc.optim.adam { name = "generator", lr = 5e-4, betas = { 0.5, 0.99 } }
local critic_adam = nnc.optim.adam { name = "critic", lr = 2e-3, betas = { 0.5, 0.99 } }

local function ring()
  local angle = 2 * math.pi * nnc.rand(points)
  return nnc.stack({ angle:cos(), angle:sin() }, 2) * (2 + 0.1 * nnc.randn(points, 1))
end

local function judged_as(label, x) return nnc.loss.bce_with_logits(critic(x), nnc.zeros(points, 1) + label) end

local function train()
  local fake = generator(nnc.randn(points, latent))
  local critic_loss = nnc.minimize(judged_as(1, ring()) + judged_as(0, fake), critic, critic_adam)
  local loss = nnc.minimize(judged_as(1, fake), generator, generator_adam) -- against the critic as it is now
  return { loss = loss, critic_loss = critic_loss, distance = ((fake ^ 2):sum(2):sqrt() - 2):abs():mean() }
end

return nnc.program {
  net = nn.Module { generator = generator, critic = critic },
  entries = {
    train = { training = true, run = train },
    sample = { run = function() return { points = generator(nnc.randn(points, latent)) } end },
  },
}
