"""The table of operations. Each group is one module, with an output for each expression, run on another batch size."""
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import nnc

# x is [batch, 4, 6], p is like it and in 0..1, n holds the integers 0..3, and image is [batch, 4, 2, 3].
GROUPS = {
    "arithmetic": """
        2 - x; x.add(p, alpha=2); x.div(p, rounding_mode="trunc"); (n - 2).div(2, rounding_mode="trunc")
        x.fmod(0.7); n // 2; n % 3; n**2; 2**x; n * 1.0; x.square(); p.reciprocal(); x.round(decimals=1); p.log2()
        p.log10(); p.tan(); x.sinh(); x.cosh(); x.atan(); p.asin(); p.acos(); x.asinh(); (p + 1).acosh()
        (p / 2).atanh(); x.erfc(); x.hypot(p); x.logaddexp(p[:1]); (1 / n).isinf(); torch.max(x, p); x.clamp(max=0)
        x.clamp_min(p); x.lerp(p, 0.3); x.addcmul(p, p, value=2); x.addcdiv(x, p + 1); (x > 0) | (p > 0.5); ~(x > 0)
        ~n; n << 2; (x > 0) + (p > 0.5); torch.logical_xor(n, x > 0); n.masked_fill(x > 0, 7.0)
        (x > 0).masked_fill(p > 0.5, True); x.bool().float(); x.long(); torch.where(x > 0, 1.0, 0.0)
        x / x.shape[0]**0.5; x * x.max().item(); x.log().nan_to_num(); torch.xlogy(x, p); p.logit(1e-3); x.frac()
        x.sinc(); x.signbit(); x.isclose(x.round(), atol=0.2)""",
    "reductions": """
        x.sum(); (x > 0).sum((1, 2), dtype=torch.float32); x.mean(0); x.prod(1); x.amax((1, 2), True); x.min()
        x.argmax(); x.max(1)[0]; x.min(-1, keepdim=True)[1]; (x > 1).any(1); n.all(); x.var(0, unbiased=False)
        x.std(1, correction=2); x.std(); x.norm(dim=1); x.norm(1); torch.linalg.norm(x, dim=-1); x.cumsum(0)
        n.cumprod(1); x.sort(1, True)[1]; x.argsort(); x.topk(2, 1, False)[0]; x.median(2)[0]; x.kthvalue(2)[1]
        torch.var_mean(x, 1)[0]; x.diff(); x.baddbmm(x[..., :4], x, alpha=2); x[0, 0].outer(x[0, 1])
        x[0, :, :4].trace(); torch.tensordot(x, p, ([1], [1])); F.cosine_similarity(x, p, -1)
        F.pairwise_distance(x, p); x.count_nonzero(1); x[..., :3].cross(p[..., :3], -1)""",
    "arranging": """
        x[:, ::2, -3:]; x[1:]; x[-1]; x[:, 1:99]; x[..., None].squeeze(); x.unflatten(2, (2, 3)); x.mT
        x.movedim(0, 2); x.narrow(2, -3, 2); x.split([1, 5], 2)[1]; x.chunk(6, 2)[4]; x.tensor_split(4, 2)[2]
        torch.hstack([x, p]); x.flip(1, 2); x.roll(1, 0); x.repeat(2, 1, 2); x.unfold(2, 3, 2); x.triu(1)
        x.diagonal(1, 1, 2); x.diag_embed(); F.pad(x, (1, 2, 0, 1), value=3); F.pad(x, (2, 1), "circular")
        x.gather(1, n); x[:, n[0, 0]]; x[:, [0, -1], [2, 1]]; image[n[:, 0, 0] % 2, :, 0]
        image[:, n[0, 0], :, n[0, 1] % 3]; x.take(n); x.rot90(1, (1, 2))
        x.index_fill(2, n[0, 0], 9); x.scatter_add(1, n, p); torch.meshgrid(x[0, 0], x[0, 1], indexing="ij")[1]
        torch.arange(2, 9, 3) + x[..., :3]; torch.linspace(-1, 1, 6) * x; torch.eye(4, 6) + x; x.new_full((2,), 5)
        n.new_ones(2); torch.bucketize(x, torch.tensor([-1.0, 0, 1]))""",
    "in place": """
        changed(x, lambda y: y[:, 1:3].mul_(2)); changed(x, lambda y: y[:, ::2].zero_())
        changed(x, lambda y: y.mT[:, 0].add_(1)); changed(x, lambda y: y.view(-1).clamp_(0))
        changed(x, lambda y: y.chunk(2, 2)[1].neg_()); changed(x, lambda y: y.unsqueeze_(1))
        changed(x, lambda y: y.__setitem__(p > 0.5, 0))
        changed(x, lambda y: y.__setitem__((torch.arange(len(y)), n[:, 0, 0]), 1.5))
        changed(x, lambda y: y.data.copy_(p[0])); changed(x, lambda y: y[:, 0].copy_(y[:, 1].add_(1)))
        changed(x, F.selu_); (lambda y: (y[:, 0], y.exp_())[0])(x.clone())
        changed(x[0, :, :4], lambda y: y.fill_diagonal_(3))""",
    "layers": """
        F.elu(x, 2); F.selu(x); F.softplus(x, 2); F.logsigmoid(x); F.threshold(x, 0.1, 3); F.glu(x); F.softsign(x)
        F.softmin(x, 1); F.hardshrink(x); F.softshrink(x); F.tanhshrink(x); F.prelu(x, p[0, :, 0])
        F.embedding(n, x[0], 1); F.rms_norm(x, [6]); F.conv1d(x, p[:2, :, :3], padding="same")
        F.conv_transpose2d(image, image[:2].transpose(0, 1), stride=2); F.batch_norm(x, None, None, training=True)
        F.instance_norm(x); F.group_norm(x, 2); F.local_response_norm(x, 2); F.max_pool1d(x, 3, 2, 1)
        F.avg_pool2d(x, 2); F.avg_pool3d(image[:, None], 2, 1); F.adaptive_max_pool1d(x, 4); F.lp_pool1d(x, 2, 2)
        F.adaptive_avg_pool2d(image, (None, 2)); F.interpolate(image, (3, 5)); F.interpolate(x, 4, mode="area")
        F.pixel_shuffle(image, 2); F.interpolate(image, scale_factor=2, mode="bicubic")
        F.unfold(image, 2, padding=1); F.fold(x, (3, 4), 2); F.channel_shuffle(image, 2)
        F.scaled_dot_product_attention(x, p, p, x[..., :4], scale=0.3)
        F.grid_sample(image, x.view(-1, 4, 3, 2), align_corners=False); self.projected(x)[0]; self.bag(n[:, 0])
        self.attention(x, p[..., :3], p[..., :2])[0]; self.cell(x[:, 0])""",
    "losses": """
        F.huber_loss(x, p, delta=0.5); F.smooth_l1_loss(x, p, reduction="sum", beta=2); F.cross_entropy(x, p)
        F.binary_cross_entropy_with_logits(x, p, pos_weight=p[0, 0]); F.kl_div(x, p, reduction="batchmean")
        F.mse_loss(x, p[0]); F.cross_entropy(x, n[:, 0], reduction="none", ignore_index=1)
        F.triplet_margin_loss(x, p, -p); F.poisson_nll_loss(x, p); F.margin_ranking_loss(x, p, x.sign())
        F.soft_margin_loss(x, x.sign()); F.multilabel_soft_margin_loss(x[:, 0], p[:, 0])
        F.hinge_embedding_loss(x, p.round() * 2 - 1); F.cosine_embedding_loss(x[:, 0], p[:, 0], x[:, 0, 0].sign())
        F.ctc_loss(x.log_softmax(2).transpose(0, 1), n[:, 0, :2] + 1, n[:, 0, 0] % 2 + 3, n[:, 0, 1] % 2 + 1)""",
}


def changed(x, change):
    y = x.clone()
    change(y)
    return y


class Expressions(nn.Module):
    def __init__(self, group):
        super().__init__()
        self.expressions = [text.strip() for line in GROUPS[group].strip().splitlines() for text in line.split(";")]
        self.projected, self.cell = nn.LSTM(6, 4, proj_size=2, batch_first=True), nn.RNNCell(6, 2)
        self.bag, self.attention = nn.EmbeddingBag(4, 2), nn.MultiheadAttention(6, 2, kdim=3, vdim=2, batch_first=True)

    def forward(self, x, p, n):
        scope = {"torch": torch, "F": F, "changed": changed, "self": self, "x": x, "p": p, "n": n,
                 "image": x.view(-1, 4, 2, 3)}
        return {text: eval(compile(text, text, "eval"), scope) for text in self.expressions}


def inputs(rows):
    return {"x": torch.randn(rows, 4, 6), "p": torch.rand(rows, 4, 6), "n": torch.randint(4, (rows, 4, 6))}


@pytest.mark.filterwarnings("error:nnc", "ignore:Using a target size")
@pytest.mark.parametrize("group", GROUPS)
def test_operations(group, tmp_path):
    module, other = Expressions(group), inputs(5)
    nnc.export(module, inputs(3), tmp_path)
    model = nnc.open(tmp_path / "model.lua", tmp_path / "weights.safetensors", backend="reference")
    found = model.run("predict", **other)
    for text, expected in module(**other).items():
        np.testing.assert_allclose(found[text], expected.detach(), rtol=1e-4, atol=1e-5, err_msg=text)
        assert (found[text].dtype == np.float32) == expected.is_floating_point(), text
