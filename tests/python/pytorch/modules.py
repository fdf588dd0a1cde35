"""Further modules, each with habits of its own: some from libraries, and some as users write them."""
import math

import timm
import torch
import torch.nn.functional as F
import torchvision.models as vision
import transformers
from torch import nn

from agreement import Case
from architectures import CLASSES, STEPS, WORDS, adamw, images, is_present, language_model, words


def gently(module):
    return torch.optim.SGD(module.parameters(), lr=1e-3)


def vectors(*shape):
    return lambda rows: ((torch.randn(rows, *shape),), torch.randint(CLASSES, (rows,)))


def densenet():
    return Case(vision.DenseNet(4, (3, 2), 8, 2, num_classes=CLASSES), images(32), optimizer=gently)


def convnext():
    stages = [vision.convnext.CNBlockConfig(8, 16, 2), vision.convnext.CNBlockConfig(16, None, 2)]
    return Case(vision.ConvNeXt(stages, layer_scale=0.5, num_classes=CLASSES), images(32))


def swin():
    net = vision.SwinTransformer([2, 2], 8, [2, 1], [2, 2], [2, 2], 2, stochastic_depth_prob=0, num_classes=CLASSES)
    return Case(net, images(16))


def shufflenet():
    block = vision.shufflenetv2.InvertedResidual
    net = nn.Sequential(nn.Conv2d(3, 8, 3), block(8, 16, 2), block(16, 16, 1), nn.AdaptiveMaxPool2d(1), nn.Flatten(),
                        nn.Linear(16, CLASSES))
    return Case(net, images(12), optimizer=gently)


def efficientnet():
    net = timm.create_model("test_efficientnet", num_classes=CLASSES)
    return Case(net, images(64), optimizer=gently)


def mixer():
    return Case(timm.models.MlpMixer(CLASSES, 16, patch_size=4, num_blocks=2, embed_dim=8), images(16))


def t5():
    config = transformers.T5Config(vocab_size=WORDS, d_model=16, d_kv=8, d_ff=24, num_layers=2, num_heads=2,
                                   dropout_rate=0, decoder_start_token_id=0)
    return Case(transformers.T5ForConditionalGeneration(config),
                lambda rows: ((words(rows), is_present(rows).long(), words(rows)), words(rows)),
                lambda output, labels: F.cross_entropy(output.logits.transpose(1, 2), labels))


def roberta():
    config = transformers.RobertaConfig(
        vocab_size=WORDS, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32,
        max_position_embeddings=16, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    return language_model(transformers.RobertaForMaskedLM(config))


def opt():
    return language_model(transformers.OPTForCausalLM(transformers.OPTConfig(
        vocab_size=WORDS, hidden_size=16, word_embed_proj_dim=16, ffn_dim=24, num_hidden_layers=2,
        num_attention_heads=2, max_position_embeddings=16, dropout=0)))


class Seq2Seq(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 8)
        self.encoder = nn.GRU(8, 8)
        self.decoder = nn.GRUCell(16, 8)
        self.score = nn.Bilinear(8, 8, 1)
        self.out = nn.Linear(8, WORDS)

    def forward(self, source, target):
        memory, hidden = self.encoder(self.embedding(source.t()))
        hidden = hidden[-1]
        outputs = torch.zeros(len(target), target.size(1), WORDS)
        for t in range(target.size(1)):
            weights = self.score(memory, hidden.expand_as(memory)).softmax(0)
            context = (weights * memory).sum(0)
            hidden = self.decoder(torch.cat([self.embedding(target[:, t]), context], 1), hidden)
            outputs[:, t] = self.out(hidden)
        return outputs


def seq2seq():
    return Case(Seq2Seq(), lambda rows: ((words(rows), words(rows)), words(rows)),
                lambda scores, labels: F.cross_entropy(scores.view(-1, WORDS), labels.view(-1)))


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 8)
        self.transformer = nn.Transformer(8, 2, 1, 2, 16, dropout=0)
        self.out = nn.Linear(8, WORDS, bias=False)
        self.out.weight = self.embedding.weight
        angles = torch.arange(200.0)[:, None] * torch.exp(torch.arange(0, 8, 2) * -0.5)
        self.register_buffer("pe", torch.stack([angles.sin(), angles.cos()], -1).view(200, 1, 8), persistent=False)

    def embed(self, ids):
        return self.embedding(ids).transpose(0, 1) * math.sqrt(8) + self.pe[:ids.size(1)]

    def forward(self, source, target):
        mask = nn.Transformer.generate_square_subsequent_mask(target.size(1))
        states = self.transformer(self.embed(source), self.embed(target), tgt_mask=mask,
                                  src_key_padding_mask=source < 5, memory_key_padding_mask=source < 5)
        return self.out(states).permute(1, 2, 0)


def translator():
    return Case(Translator(), lambda rows: ((words(rows), words(rows)), words(rows)), optimizer=gently)


class GraphAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.W, self.a = nn.Parameter(torch.randn(4, 6) / 2), nn.Parameter(torch.randn(12, 1) / 3)
        self.head = nn.Linear(6, CLASSES)

    def forward(self, nodes, adjacency):
        h = nodes @ self.W
        n = h.size(1)
        pairs = torch.cat([h.repeat_interleave(n, dim=1), h.repeat(1, n, 1)], -1).view(-1, n, n, 12)
        scores = F.leaky_relu(pairs @ self.a, 0.2).squeeze(-1)
        scores = torch.where(adjacency + torch.eye(n) > 0, scores, torch.full_like(scores, -9e15))
        return self.head(F.elu(torch.bmm(scores.softmax(-1), h)).max(dim=1).values)


def graph_attention():
    return Case(GraphAttention(), lambda rows: ((torch.randn(rows, 5, 4), torch.rand(rows, 5, 5).round()),
                                                torch.randint(CLASSES, (rows,))))


class Quantizer(nn.Module):
    """A VQ-VAE whose codebook is a moving average."""

    def __init__(self):
        super().__init__()
        self.encode, self.decode = nn.Linear(6, 3), nn.Linear(3, 6)
        self.register_buffer("codes", torch.randn(7, 3))
        self.register_buffer("counts", torch.ones(7))

    def forward(self, x):
        z = self.encode(x)
        nearest = torch.cdist(z, self.codes).argmin(1)
        chosen = self.codes[nearest]
        if self.training:
            hits = F.one_hot(nearest, 7).type_as(z)
            self.counts = 0.9 * self.counts + 0.1 * hits.sum(0).detach()
            self.codes.data.lerp_(hits.t() @ z.detach() / self.counts.unsqueeze(1), 0.01)
        return self.decode(z + (chosen - z).detach()), F.mse_loss(z, chosen.detach())


def quantizer():
    return Case(Quantizer(), lambda rows: ((x := torch.randn(rows, 6),), x),
                lambda output, x: F.l1_loss(output[0], x) + 0.25 * output[1])


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(6, 4)
        self.experts = nn.ModuleList(nn.Sequential(nn.Linear(6, 8), nn.SELU(), nn.Linear(8, CLASSES)) for _ in range(4))

    def forward(self, x):
        best, chosen = self.gate(x).topk(2, dim=-1)
        weights = torch.zeros(x.size(0), 4).scatter_(1, chosen, best.softmax(-1))
        self.balance = weights.mean(0).var()
        return torch.einsum("be,bec->bc", weights, torch.stack([expert(x) for expert in self.experts], dim=1))


def experts():
    return Case(Experts(), vectors(6), nn.CrossEntropyLoss(torch.rand(CLASSES), label_smoothing=0.1))


class Causal(nn.Module):
    def __init__(self, dilation):
        super().__init__()
        self.reach = 2 * dilation
        self.conv = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 8, 3, padding=self.reach, dilation=dilation))

    def forward(self, x):
        a, b = self.conv(x)[:, :, :-self.reach].contiguous().chunk(2, dim=1)
        return x + a.tanh() * b.sigmoid()


def wavenet():
    net = nn.Sequential(Causal(1), Causal(2), Causal(4), nn.AdaptiveAvgPool1d(2), nn.Flatten(), nn.Linear(8, CLASSES))
    return Case(net, vectors(4, 16))


def critic():
    net = nn.Sequential(
        nn.ReflectionPad2d(1), nn.utils.spectral_norm(nn.Conv2d(3, 4, 4, 2)), nn.InstanceNorm2d(4, affine=True),
        nn.LeakyReLU(0.2, True), nn.PixelUnshuffle(2), nn.Dropout2d(0.0), nn.Conv2d(16, 1, 2), nn.Flatten(0),
        nn.Sigmoid())
    return Case(net, lambda rows: ((torch.randn(rows, 3, 8, 8),), torch.rand(rows).round()), nn.BCELoss())


class Twins(nn.Module):
    def __init__(self):
        super().__init__()
        self.tower = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Softplus(), nn.Linear(8, 4))
        self.log_scale = nn.Parameter(torch.tensor(1.0))

    def forward(self, left, right):
        left, right = F.normalize(self.tower(left), dim=-1), F.normalize(self.tower(right), dim=-1)
        return self.log_scale.exp() * left @ right.T


def contrastive():
    def loss(scores):
        labels = torch.arange(len(scores))
        return (F.cross_entropy(scores, labels) + F.cross_entropy(scores.T, labels)) / 2 - scores.diag().mean() / 10
    return Case(Twins(), lambda rows: ((torch.randn(rows, 6), torch.randn(rows, 6)), ()), loss)


class Mixture(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 8), nn.Hardtanh(), nn.Linear(8, 9))

    def forward(self, x):
        logits, means, spreads = self.body(x).split(3, dim=1)
        return {"logits": logits, "means": means, "spreads": F.softplus(spreads) + 1e-3}


def mixture_density():
    def loss(out, y):
        parts = torch.distributions.Normal(out["means"], out["spreads"])
        return -torch.logsumexp(parts.log_prob(y) + out["logits"].log_softmax(1), dim=1).mean()
    return Case(Mixture(), lambda rows: ((torch.randn(rows, 3),), torch.randn(rows, 1)), loss)


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx, potential):
        ctx.save_for_backward(potential)
        return (potential > 0).float()

    @staticmethod
    def backward(ctx, gradient):
        return gradient / (1 + 5 * ctx.saved_tensors[0].abs())**2


class Spiking(nn.Module):
    def __init__(self):
        super().__init__()
        self.drive, self.head = nn.Linear(3, 8), nn.Linear(8, CLASSES)

    def forward(self, x):
        potential, spikes = x.new_zeros(x.shape[0], 8), []
        for frame in x.unbind(1):
            potential = 0.8 * potential + self.drive(frame)
            spike = Spike.apply(potential - 0.5)
            potential = potential * (1 - spike)
            spikes.append(spike)
        return self.head(torch.stack(spikes).mean(0))


def spiking():
    return Case(Spiking(), vectors(STEPS, 3))


class Video(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv3d(1, 4, 3, padding=1), nn.BatchNorm3d(4), nn.CELU(),
                                      nn.MaxPool3d((1, 2, 2)))
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
        self.head = nn.Linear(4, CLASSES)

    def forward(self, clip):
        frames = F.adaptive_avg_pool3d(self.features(clip), (None, 1, 1)).flatten(2).transpose(1, 2)
        mixed, weights = self.attention(frames, frames, frames)
        return self.head(mixed[:, -1]) * weights[:, 0, :1]


def video():
    return Case(Video(), vectors(1, 3, 6, 6), optimizer=adamw)


MODULES = [densenet, convnext, swin, shufflenet, efficientnet, mixer, t5, roberta, opt, seq2seq, translator,
           graph_attention, quantizer, experts, wavenet, critic, contrastive, mixture_density, spiking, video]
