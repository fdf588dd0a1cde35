"""Ten architectures, from their publishers' libraries where there is one. They are narrow, and have no dropout."""
import torch
import torch.nn.functional as F
import torchvision.models as vision
import transformers
from torch import nn

from agreement import Case

WORDS, STEPS, CLASSES = 50, 8, 5


def images(size):
    return lambda rows: ((torch.randn(rows, 3, size, size),), torch.randint(CLASSES, (rows,)))


def words(rows):
    return torch.randint(1, WORDS, (rows, STEPS))


def is_present(rows):
    return torch.arange(STEPS) < torch.randint(2, STEPS + 1, (rows, 1))


def adamw(module):
    """With a large eps, since Adam makes a whole step of a gradient that is only rounding, as a key's bias has."""
    matrices = [p for p in module.parameters() if p.dim() > 1]
    vectors = [p for p in module.parameters() if p.dim() <= 1]
    return torch.optim.AdamW([{"params": matrices}, {"params": vectors, "weight_decay": 0}], lr=1e-3, eps=1e-5)


def mlp():
    net = nn.Sequential(nn.Flatten(), nn.Linear(48, 32), nn.ReLU(), nn.Linear(32, 8), nn.ReLU(), nn.Linear(8, CLASSES))
    return Case(net, images(4), optimizer=adamw)


def resnet():
    net = vision.resnet18(num_classes=CLASSES)
    net.layer3, net.layer4, net.fc = nn.Identity(), nn.Identity(), nn.Linear(128, CLASSES)
    return Case(net, images(32), optimizer=lambda module: torch.optim.SGD(module.parameters(), lr=1e-3, momentum=0.9))


def mobilenet():
    stages = [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2]]
    net = vision.MobileNetV2(CLASSES, width_mult=0.35, inverted_residual_setting=stages, dropout=0)
    return Case(net, images(32), optimizer=lambda module: torch.optim.SGD(module.parameters(), lr=1e-3, momentum=0.9))


class DoubleConv(nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True),
                         nn.Conv2d(outputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([DoubleConv(3, 4), DoubleConv(4, 8)])
        self.bottom = DoubleConv(8, 16)
        self.up = nn.ConvTranspose2d(16, 8, 2, stride=2)
        self.merge = nn.ModuleList([DoubleConv(16, 8), DoubleConv(12, 4)])
        self.head = nn.Conv2d(4, CLASSES, 1)

    def forward(self, x):
        skips = []
        for block in self.down:
            skip = block(x)
            skips.append(skip)
            x = F.max_pool2d(skip, 2)
        x = self.merge[0](torch.cat([self.up(self.bottom(x)), skips[1]], dim=1))
        x = F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)
        return self.head(self.merge[1](torch.cat([x, skips[0]], dim=1)))


def unet():
    return Case(UNet(), lambda rows: ((torch.randn(rows, 3, 16, 16),), torch.randint(CLASSES, (rows, 16, 16))))


def vit():
    net = vision.VisionTransformer(16, 4, num_layers=3, num_heads=2, hidden_dim=16, mlp_dim=32, num_classes=CLASSES)
    nn.init.normal_(net.heads.head.weight, std=0.2)
    return Case(net, images(16), optimizer=adamw)


def bert():
    config = transformers.BertConfig(
        vocab_size=WORDS, hidden_size=16, num_hidden_layers=3, num_attention_heads=2, intermediate_size=32,
        max_position_embeddings=16, hidden_dropout_prob=0, attention_probs_dropout_prob=0, num_labels=CLASSES)
    return Case(transformers.BertForSequenceClassification(config),
                lambda rows: ((words(rows), is_present(rows).long()), torch.randint(CLASSES, (rows,))),
                lambda output, label: F.cross_entropy(output.logits, label), adamw)


def language_model(net):
    return Case(net, lambda rows: ((words(rows),), words(rows)),
                lambda output, following: F.cross_entropy(output.logits.flatten(0, 1), following.flatten()), adamw)


def gpt2():
    return language_model(transformers.GPT2LMHeadModel(transformers.GPT2Config(
        vocab_size=WORDS, n_positions=16, n_embd=16, n_layer=3, n_head=2, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0,
        bos_token_id=0, eos_token_id=0)))


def llama():
    return language_model(transformers.LlamaForCausalLM(transformers.LlamaConfig(
        vocab_size=WORDS, hidden_size=32, intermediate_size=48, num_hidden_layers=3, num_attention_heads=4,
        num_key_value_heads=2, max_position_embeddings=16)))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 8, padding_idx=0)
        self.lstm = nn.LSTM(8, 12, num_layers=2, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(24, CLASSES)

    def forward(self, sentence):
        states, _ = self.lstm(self.embedding(sentence))
        return F.log_softmax(self.tags(states), dim=-1)


def tagger():
    def batch(rows):
        present = is_present(rows)
        return (words(rows) * present,), torch.randint(CLASSES, (rows, STEPS)).masked_fill(~present, -100)
    return Case(Tagger(), batch, lambda scores, tags: F.nll_loss(scores.transpose(1, 2), tags), adamw)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 16)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True), 3)
        self.head = nn.Linear(16, CLASSES)

    def forward(self, ids, padding):
        states = self.encoder(self.embedding(ids), src_key_padding_mask=padding)
        present = (~padding).unsqueeze(-1)
        return self.head((states * present).sum(1) / present.sum(1))


def transformer_encoder():
    return Case(Classifier(), lambda rows: ((words(rows), ~is_present(rows)), torch.randint(CLASSES, (rows,))),
                optimizer=adamw)


ARCHITECTURES = [mlp, resnet, mobilenet, unet, vit, bert, gpt2, llama, tagger, transformer_encoder]
