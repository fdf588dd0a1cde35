-- A variational autoencoder of the Fashion-MNIST images. picture.c draws what it has learned.
--   nnc train examples/vae/model.lua --out vae.safetensors
local nnc = require "nnc"
local nn = nnc.nn

local images = "/usr/share/datasets/fashion-mnist/%s-images-idx3-ubyte.gz"
local pixels, latent = 28 * 28, 20

local encoder = nn.Sequential {
  nn.Flatten(), nn.Linear(pixels, 400), nn.ReLU(), nn.Linear(400, 2 * latent),
  nn.VAE { kld = 1 / pixels }, -- the loss is a mean over pixels
}
local decoder = nn.Sequential { nn.Linear(latent, 400), nn.ReLU(), nn.Linear(400, pixels) }

-- One grey image: a row of the inputs, a row of their reconstructions, and two rows of samples.
local function picture(b)
  local columns = b.image.shape[1]
  local decoded = decoder(nnc.cat({ encoder(b.image / 255), nnc.randn(2 * columns, latent) }, 1)):sigmoid()
  local tiles = nnc.cat({ b.image:flatten(2), 255 * decoded }, 1):reshape(4, columns, 28, 28)
  return { picture = tiles:transpose(2, 3):reshape(4 * 28, columns * 28):int() }
end

return nnc.model {
  net = nn.Module { encoder = encoder, decoder = decoder },
  batch = 128,
  epochs = 10,
  inputs = { image = nnc.u8(28, 28) },
  forward = function(b) return decoder(encoder(b.image / 255)) end,
  loss = function(logits, b) return nnc.loss.bce_with_logits(logits, b.image:flatten(2) / 255) end,
  optimizer = nnc.optim.adam { lr = 1e-3 },
  data = { train = images:format "train", test = images:format "t10k" },
  entries = { picture = { batch = 12, inputs = { image = nnc.u8(28, 28) }, run = picture } },
}
