"""The table of operations: what each of PyTorch's is in nnc.

A key is an ATen operator's name, or "name.overload" where that one differs. The in-place form shares its entry. A rule
takes the leading arguments by position, and others by keyword. It may also ask for `out`, the result's shape and dtype,
and for `in_training`, the mode. An argument that it does not take must be at its default, or nnc lacks that option.
An operator with no entry is tried in PyTorch's own decomposition into others.
"""
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from . import idioms as i
from .values import axis, listed, losses, nnc

Rule = Callable[..., Any]
REDUCTIONS = "none", None, "sum"  # as ATen numbers them; the mean is the default


def method(name: str) -> Rule:
    return lambda x: getattr(x, name)()


def binary(name: str) -> Rule:
    return lambda a, b: getattr(a, name)(b)


def reduction(name: str) -> Rule:
    return lambda x, *, dim=None, keepdim=False: i.reduced(x, name, dim, keepdim)


def along(name: str) -> Rule:
    """The batch axis is counted from the end, or nnc would take it for a slip."""
    return lambda x, dim: getattr(x, name)(axis(dim or -len(x.shape)))


def placing(name: str) -> Rule:
    return lambda x, dim, index, values: getattr(x, name)(axis(dim), index, values)


def loss(name: str) -> Rule:
    return lambda x, y, how, *, delta=None, beta=None: getattr(losses, name)(
        x, y, reduction=REDUCTIONS[how], delta=i.unless(delta, 1), beta=i.unless(beta, 1))


def max_pool(name: str) -> Rule:
    return lambda x, size, stride, padding, dilation, ceil_mode, *, out: i.pool(
        x, "max_pool", int(name[-2]), out, size, stride, padding, dilation, ceil_mode=ceil_mode or None)


def average_pool(name: str) -> Rule:
    return lambda x, size, stride, padding, ceil_mode, counts_padding, *, out: i.pool(
        x, "avg_pool", int(name[-2]), out, size, stride, padding, ceil_mode=ceil_mode or None,
        count_include_pad=i.unless(counts_padding, True))


def each(names: str, make: Callable[[str], Rule]) -> dict[str, Rule]:
    return {name: make(name) for name in names.split()}


def alike(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


ARITHMETIC: dict[str, Rule] = {
    **each("""abs sign exp expm1 log log1p sqrt rsqrt sin cos tanh erf sigmoid relu relu6 silu mish hardswish
              hardsigmoid ceil trunc round isnan""", method),
    **each("lt le gt ge eq ne maximum minimum atan2", binary),
    "add": lambda a, b, *, alpha=1, out: (
        a | b if out.dtype == torch.bool else a if i.keeps(a, b, 0, out) else a + i.scaled(b, alpha)),
    "sub": lambda a, b, *, alpha=1: a - i.scaled(b, alpha),
    "rsub": lambda a, b, *, alpha=1: b - i.scaled(a, alpha),
    "mul": lambda a, b, *, out: a if i.keeps(a, b, 1, out) else a * b,
    **alike("div true_divide", lambda a, b, *, rounding_mode=None, out: (
        a // b if rounding_mode == "floor" else i.truncated_quotient(a, b, out) if rounding_mode else a / b)),
    "floor_divide": lambda a, b: a // b,
    "remainder": lambda a, b: a % b,
    "fmod": lambda a, b, *, out: a - b * i.truncated_quotient(a, b, out),
    "pow": lambda a, b, *, out: a**b if i.is_float(out) else (a**b).round().int(),
    "neg": lambda x: -x,
    "square": lambda x: x**2 if i.is_float(x) else x * x,
    "reciprocal": lambda x: 1 / x,
    "floor": lambda x: x.floor() if i.is_float(x) else x,
    "round.decimals": lambda x, *, decimals: (x * 10.0**decimals).round() / 10.0**decimals,
    "sgn": method("sign"),
    "log2": lambda x: x.log() / math.log(2),
    "log10": lambda x: x.log() / math.log(10),
    "exp2": lambda x: 2**x,
    "tan": lambda x: x.sin() / x.cos(),
    "sinh": lambda x: (x.expm1() - (-x).expm1()) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "atan": lambda x: x.atan2(1),
    "asin": lambda x: x.atan2(((1 - x) * (1 + x)).sqrt()),
    "acos": lambda x: ((1 - x) * (1 + x)).sqrt().atan2(x),
    "asinh": lambda x: x.lt(0).where(-((x**2 + 1).sqrt() - x).log(), ((x**2 + 1).sqrt() + x).log()),
    "acosh": lambda x: (x + (x**2 - 1).sqrt()).log(),
    "atanh": lambda x: (x.log1p() - (-x).log1p()) / 2,
    "erfc": lambda x: 1 - x.erf(),
    "hypot": lambda a, b: (a**2 + b**2).sqrt(),
    "logaddexp": lambda a, b, *, out: nnc.stack([i.expanded(a, out), i.expanded(b, out)]).logsumexp(axis(0)),
    "signbit": lambda x: x.eq(0).where(1 / x, x).lt(0),
    "isinf": lambda x: x.abs().eq(math.inf),
    "isfinite": lambda x: x.abs().lt(math.inf),
    "max.other": binary("maximum"),
    "min.other": binary("minimum"),
    **alike("clamp clip hardtanh", lambda x, low, high: x.clamp(low, high)),
    "clamp_min": lambda x, low: x.clamp(low),
    "clamp_max": lambda x, high: x.clamp(None, high),
    "lerp": lambda a, b, weight: a + weight * (b - a),
    "addcmul": lambda x, a, b, *, value: x + i.scaled(a * b, value),
    "addcdiv": lambda x, a, b, *, value: x + i.scaled(a / b, value),
    "where": lambda condition, yes, no: nnc.where(condition, yes, no),
    "masked_fill": lambda x, mask, value: x.masked_fill(mask, value),
    **alike("bitwise_and __and__", lambda a, b: a & b),
    **alike("bitwise_or __or__", lambda a, b: a | b),
    **alike("bitwise_xor __xor__", lambda a, b: a ^ b),
    **alike("bitwise_left_shift __lshift__", lambda a, b: a << b),
    **alike("bitwise_right_shift __rshift__", lambda a, b: a >> b),
    "bitwise_not": lambda x: x.eq(0) if x.dtype == torch.bool else x.bitwise_not(),
    "logical_not": lambda x: x.eq(0),
    "logical_and": lambda a, b: i.truth(a) & i.truth(b),
    "logical_or": lambda a, b: i.truth(a) | i.truth(b),
    "logical_xor": lambda a, b: i.truth(a).ne(i.truth(b)),
}

REDUCING: dict[str, Rule] = {
    **each("sum mean prod logsumexp argmax argmin max min", reduction),
    **each("softmax log_softmax cumsum cumprod", along),
    "_softmax": along("softmax"),
    "_log_softmax": along("log_softmax"),
    "prims.sum": lambda x, dims: i.reduced(x, "sum", dims, False),
    "amax": reduction("max"),
    "amin": reduction("min"),
    "max.dim": lambda x, dim, keep: i.extreme(x, "max", dim, keep),
    "min.dim": lambda x, dim, keep: i.extreme(x, "min", dim, keep),
    "any": lambda x, *, dim=None, keepdim=False: i.reduced(i.truth(x), "max", dim, keepdim),
    "all": lambda x, *, dim=None, keepdim=False: i.reduced(i.truth(x), "min", dim, keepdim),
    "var": functools.partial(i.spread, name="var"),
    "std": functools.partial(i.spread, name="std"),
    **each("var_mean std_mean", lambda name: functools.partial(i.spread_and_mean, name=name[:3])),
    "linalg_vector_norm": i.norm,
    "norm": lambda x, *, p=None, dim=None, keepdim=False: i.norm(x, 2 if p is None else p, dim, keepdim),
    "sort": lambda x, *, dim, descending, stable=None: x.sort(axis(dim), descending or None).several(2),
    "argsort": lambda x, *, dim, descending, stable=None: x.argsort(axis(dim), descending or None),
    "topk": lambda x, k, dim, largest, sort: x.topk(k, axis(dim), i.unless(largest, True)).several(2),
    "median.dim": lambda x, dim, keep: i.kth_smallest(x, (x.shape[dim] + 1) // 2, dim, keep),
    "kthvalue": i.kth_smallest,
    **alike("matmul mm bmm mv dot", lambda a, b, *, out: i.from_float(a.matmul(b), out)),
    "linear": lambda x, weight, bias: x.linear(weight, bias) if len(weight.shape) == 2 else x.matmul(weight),
    **alike("addmm baddbmm addmv", lambda x, a, b, *, beta, alpha: (
        i.scaled(a.matmul(b), alpha) + i.scaled(x, beta) if beta else i.scaled(a.matmul(b), alpha))),
    "einsum": lambda equation, tensors, *, path, out: i.from_float(nnc.einsum(equation, *tensors), out),
    "bilinear": lambda a, b, weight, bias: i.plus(nnc.einsum("...i,oij,...j->...o", a, weight, b), bias),
    "outer": lambda a, b: a.unsqueeze(axis(1)) * b,
    "cdist": lambda a, b, p, how: i.norm(a.unsqueeze(axis(-2)) - b.unsqueeze(axis(-3)), p, -1, False),
    "trace": lambda x: nnc.einsum("ii", x),
}

ARRANGING: dict[str, Rule] = {
    **alike("alias clone contiguous lift_fresh lift_fresh_copy resolve_conj resolve_neg positive", lambda x: x),
    "detach": lambda x: x.detach() if x.is_differentiable else x,
    **alike("to type_as _to_copy prims.convert_element_type", lambda x, *_, out: i.cast(x, out.dtype)),
    "copy": lambda x, source, *, out: i.expanded(i.cast(source, out.dtype), out),
    **alike("view reshape _unsafe_view", lambda x, sizes, *, out: x if x.shape == out.shape else x.reshape(*sizes)),
    **alike("""view_as reshape_as unflatten ravel prims.view_of prims.squeeze prims.split_dim prims.collapse_view
               prims.reshape""", lambda x, *_, out: i.reshaped(x, out.shape)),
    **alike("expand expand_as broadcast_to", lambda x, *_, out: i.expanded(x, out)),
    "broadcast_tensors": lambda tensors, *, out: [i.expanded(x, out[0]) for x in tensors],
    "prims.broadcast_in_dim": lambda x, sizes, dims, *, out: i.spread_over(x, dims, out),
    "meshgrid": lambda tensors, *, indexing=None, out: [
        i.spread_over(x, [k ^ (indexing == "xy" and k < 2)], out[0]) for k, x in enumerate(tensors)],
    "flatten": lambda x, first, last: x.flatten(axis(first), axis(i.unless(last, -1))),
    "squeeze": i.squeeze,
    "unsqueeze": lambda x, dim: x.unsqueeze(axis(dim)),
    **alike("transpose swapaxes swapdims", lambda x, a, b: x.transpose(axis(a), axis(b))),
    **alike("t mT", lambda x: x.transpose(axis(-2), axis(-1)) if len(x.shape) > 1 else x),
    **alike("permute prims.transpose", lambda x, dims: x.permute(*map(axis, dims))),
    "select": lambda x, dim, at: x.select(axis(dim), i.position(at)),
    "slice": i.sliced,
    "narrow": lambda x, dim, start, length: x.narrow(axis(dim), i.position(start), length),
    **alike("chunk unsafe_chunk", lambda x, count, dim, *, out: i.pieces(x.chunk(count, axis(dim)), x, dim, out)),
    **alike("split split_with_sizes unsafe_split", lambda x, sizes, dim, *, out: (
        i.pieces(x.split(sizes, axis(dim)), x, dim, out))),
    "unbind": lambda x, dim, *, out: [x.select(axis(dim), k + 1) for k in range(len(out))],
    **alike("cat concat concatenate", i.concatenate),
    "stack": lambda tensors, dim: nnc.stack(listed(tensors), axis(dim)),
    "flip": lambda x, dims: x.flip(axis(dims)),
    "roll": lambda x, shifts, dims: x.roll(i.lone(shifts), axis(dims or None)),
    **alike("repeat tile", lambda x, counts: x.tile(*counts)),
    "repeat_interleave.self_int": lambda x, count, dim, *, output_size: x.repeat_interleave(count, axis(dim)),
    "unfold": lambda x, dim, size, step: x.unfold(axis(dim), size, step),
    "tril": lambda x, diagonal: x.tril(diagonal or None),
    "triu": lambda x, diagonal: x.triu(diagonal or None),
    "diagonal": i.diagonal,
    "fill_diagonal": lambda x, value: x.masked_fill(nnc.ones(*x.shape).tril().triu(), value),
    "pad": i.pad,
    "constant_pad_nd": lambda x, sizes, value: i.pad(x, sizes, "constant", value),
    **alike("reflection_pad1d reflection_pad2d reflection_pad3d", lambda x, sizes: i.pad(x, sizes, "reflect")),
    **alike("replication_pad1d replication_pad2d replication_pad3d", lambda x, sizes: i.pad(x, sizes, "replicate")),
    "slice_scatter": i.with_slice,
    "select_scatter": i.with_selection,
    **each("index_copy scatter scatter_add", placing),
    "index_add": lambda x, dim, index, values, *, alpha: x.index_add(axis(dim), index, i.scaled(values, alpha)),
    "index_fill": placing("index_copy"),
    "gather": lambda x, dim, index, *, sparse_grad: x.gather(axis(dim), index),
    "index_select": lambda x, dim, index: x.index_select(axis(dim), index if index.shape else index.reshape(1)),
    "take": lambda x, index: x.flatten().index(axis(0), index),
    **alike("index _unsafe_index", i.index),
    **alike("index_put _unsafe_index_put", i.index_put),
    "one_hot": lambda labels, classes: labels.one_hot(classes).int(),
    **alike("item _local_scalar_dense", lambda x: i.reshaped(x.detach() if x.is_differentiable else x, ())),
}

MAKING: dict[str, Rule] = {  # the result gives the shape, so the arguments that state it are passed over
    **alike("""zeros zeros_like new_zeros zero empty empty_like new_empty empty_strided new_empty_strided
               empty_permuted""", lambda *_, out: i.filled(0, out)),
    **alike("ones ones_like new_ones", lambda *_, out: i.filled(1, out)),
    **alike("full full_like fill", lambda _, value, *, out: i.filled(value, out)),
    "new_full": lambda x, sizes, value, *, out: i.filled(value, out),
    "scalar_tensor": lambda value, *, out: i.filled(value, out),
    "arange": lambda *, end, start=0, step=1, out: i.counted(start, step, out),
    "prims.iota": lambda length, *, start, step, out: i.counted(start, step, out),
    "linspace": lambda start, end, steps, *, out: i.counted(start, (end - start) / max(steps - 1, 1), out),
    "eye": lambda *_, out: i.from_float(nnc.ones(*out.shape).tril().triu(), out),
    **alike("rand rand_like", lambda *_, out: nnc.rand(*out.shape)),
    **alike("randn randn_like", lambda *_, out: nnc.randn(*out.shape)),
    "uniform": lambda x, low, high, *, out: i.plus(i.scaled(nnc.rand(*out.shape), high - low), low),
    "normal": lambda *, self=None, size=None, mean, std, out: i.plus(i.scaled(nnc.randn(*out.shape), std), mean),
    "exponential": lambda x, rate, *, out: -nnc.rand(*out.shape).maximum(2**-25).log() / rate,
    "bernoulli": lambda x, p=None, *, out: i.from_int(nnc.rand(*out.shape).lt(x if p is None else p), out),
    **alike("randint randint_like", lambda *, self=None, size=None, low=0, high, out: (
        i.from_int(i.plus(nnc.randint(high - low, *out.shape), low), out))),
    "randperm": lambda count: nnc.randperm(count),
    "multinomial": i.multinomial,
}

LAYERS: dict[str, Rule] = {
    "gelu": lambda x, *, approximate: x.gelu(i.unless(approximate, "none")),
    "leaky_relu": lambda x, slope: x.leaky_relu(i.unless(slope, 0.01)),
    "elu": lambda x, alpha, scale, input_scale: i.scaled(
        x.elu(i.unless(alpha, 1)) if input_scale == 1 else x.gt(0).where(x, alpha * (x * input_scale).expm1()), scale),
    "softplus": lambda x, beta, threshold: x.softplus(beta=i.unless(beta, 1), threshold=i.unless(threshold, 20)),
    "log_sigmoid": lambda x: -(-x).softplus(),
    "prelu": lambda x, slopes: x.gt(0).where(x, x * slopes.reshape(-1, *[1] * (len(x.shape) - 2))),
    "threshold": lambda x, limit, value: x.gt(limit).where(x, value),
    "glu": lambda x, dim: x.glu(axis(dim)),
    "dropout": i.dropout,
    "feature_dropout": i.channel_dropout,
    "embedding": i.embedding,
    "embedding_bag": i.embedding_bag,
    **each("conv1d conv2d conv3d", lambda name: functools.partial(i.convolution, name)),
    **each("conv_transpose1d conv_transpose2d", lambda name: functools.partial(i.transposed_convolution, name)),
    "convolution": i.any_convolution,
    "batch_norm": i.batch_norm,
    "instance_norm": i.instance_norm,
    "layer_norm": lambda x, sizes, weight, bias, eps: x.layer_norm(i.lone(sizes), weight, bias, i.unless(eps, 1e-5)),
    "group_norm": lambda x, groups, weight, bias, eps: x.group_norm(groups, weight, bias, i.unless(eps, 1e-5)),
    "rms_norm": lambda x, sizes, weight, eps: x.rms_norm(i.lone(sizes), weight, eps),
    "_weight_norm": lambda v, g, dim: v * (g / i.norm(
        v, 2, [d for d in range(len(v.shape)) if d != dim], dim >= 0)),
    **each("max_pool1d max_pool2d max_pool3d", max_pool),
    **each("avg_pool1d avg_pool2d avg_pool3d", average_pool),
    **alike("adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d adaptive_avg_pool3d", i.adaptive_average),
    **alike("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", i.adaptive_maximum),
    **alike("upsample_nearest1d.vec upsample_nearest2d.vec upsample_nearest3d.vec", lambda x, size, factors: (
        i.interpolate(x, None, size, False, factors))),
    **alike("_upsample_nearest_exact1d.vec _upsample_nearest_exact2d.vec", lambda x, size, factors: (
        i.interpolate(x, "nearest-exact", size, False, factors))),
    "upsample_linear1d.vec": lambda x, size, align, factors: i.interpolate(x, "linear", size, align, factors),
    "upsample_bilinear2d.vec": lambda x, size, align, factors: i.interpolate(x, "bilinear", size, align, factors),
    "upsample_bicubic2d.vec": lambda x, size, align, factors: i.interpolate(x, "bicubic", size, align, factors),
    "upsample_trilinear3d.vec": lambda x, size, align, factors: i.interpolate(x, "trilinear", size, align, factors),
    "scaled_dot_product_attention": i.attention,
}

LOSSES: dict[str, Rule] = {
    "mse_loss": loss("mse"),
    "l1_loss": loss("l1"),
    "huber_loss": loss("huber"),
    "smooth_l1_loss": loss("smooth_l1"),
    "binary_cross_entropy": lambda x, y, weight, how: losses.bce(x, y, weight=weight, reduction=REDUCTIONS[how]),
    "binary_cross_entropy_with_logits": lambda x, y, weight, pos_weight, how: losses.bce_with_logits(
        x, y, weight=weight, pos_weight=pos_weight, reduction=REDUCTIONS[how]),
    "cross_entropy_loss": lambda x, y, weight, how, ignored, smoothing: losses.cross_entropy(
        i.classes_last(x), i.classes_last(y) if i.is_float(y) else y, weight=weight, reduction=REDUCTIONS[how],
        ignore_index=i.unless(ignored, -100), label_smoothing=smoothing or None),
    **alike("nll_loss nll_loss_nd", lambda x, y, weight, how, ignored: losses.nll(
        i.classes_last(x), y, weight=weight, reduction=REDUCTIONS[how], ignore_index=i.unless(ignored, -100))),
    "kl_div": lambda x, y, how, *, log_target, out: losses.kl_div(
        x, y, reduction=REDUCTIONS[how] or "mean", log_target=log_target or None),
    "nnc.ctc_loss": i.ctc,
}

OPERATIONS = ARITHMETIC | REDUCING | ARRANGING | MAKING | LAYERS | LOSSES

# Arguments that change nothing here. A `dtype` shows in `out`, or is applied to the operand first.
PASSED_OVER = frozenset("""device layout pin_memory memory_format non_blocking requires_grad implicit cudnn_enable
                           cudnn_enabled dtype""".split())

# What Python does to a number from `item()`.
ON_SCALARS = {operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, operator.pow}

# When a view is changed in place, its base gets the value that the rule gives. A rule takes the base, the view's new
# value, and the view's further arguments.
INVERSES: dict[str, Rule] = {
    **alike("""view reshape _unsafe_view view_as reshape_as flatten unflatten squeeze unsqueeze alias contiguous to
               type_as dropout""", lambda base, new, *_: i.reshaped(new, base.shape)),
    "detach": lambda base, new: base + (new - base).detach() if base.is_differentiable else new,
    "slice": i.with_slice,
    "narrow": lambda base, new, dim, start, length: i.with_slice(base, new, dim, start, start + length or None, 1),
    "select": i.with_selection,
    **alike("transpose swapaxes", lambda base, new, a, b: new.transpose(axis(a), axis(b))),
    **alike("t mT", lambda base, new: new.transpose(axis(-2), axis(-1))),
    "permute": lambda base, new, dims: new.permute(
        *map(axis, sorted(range(len(dims)), key=lambda k: dims[k] % len(dims)))),
}
