"""The rules that are too long for the table of operations, and the words that the others are written in."""
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
import torch

from .values import Lacking, Size, Value, axis, listed, losses, nnc

MOST_RESULTS = 4  # of a call in the Lua; more pieces are each cut where they are used
TO_THE_END = 2**62  # ATen's open slices end at the largest int64
MEAN_OF_BAG, MAXIMUM_OF_BAG = 1, 2  # as ATen numbers the modes


class Form(NamedTuple):
    """What a rule knows of its result. A Value has the same two attributes."""
    shape: tuple[Size, ...]
    dtype: torch.dtype


def unless(value: Any, default: Any) -> Any:
    """None, which the Lua leaves out, for a default."""
    return None if not isinstance(value, Value) and value == default else value


def lone(sizes: Any) -> Any:
    return sizes[0] if isinstance(sizes, (list, tuple)) and len(sizes) == 1 else sizes


def uniform(sizes: Any) -> Any:
    """One number for all the axes, if they agree."""
    return sizes[0] if isinstance(sizes, (list, tuple)) and len(set(sizes)) == 1 else sizes


def scaled(x: Any, factor: Any) -> Any:
    return x if unless(factor, 1) is None else x * factor


def plus(x: Value, term: Any) -> Value:
    return x if unless(term, 0) is None else x + term


def keeps(x: Any, operand: Any, neutral: int, out: Form) -> bool:
    """Whether an operation leaves `x` as it is."""
    return isinstance(x, Value) and x.dtype == out.dtype and unless(operand, neutral) is None


def position(index: Size) -> Size:
    return index if isinstance(index, int) and index < 0 else index + 1


# Types. A tensor is f32 in nnc exactly when it is floating in PyTorch, and a bool is 0 or 1.

def is_float(x: Value | Form) -> bool:
    return bool(x.dtype and x.dtype.is_floating_point)


def truth(x: Value) -> Value:
    return x if x.dtype == torch.bool else x.ne(0)


def from_float(x: Value, out: Form) -> Value:
    return x if is_float(out) else x.int()


def from_int(x: Value, out: Form) -> Value:
    return x.float() if is_float(out) else x


def cast(x: Any, dtype: torch.dtype) -> Value:
    if dtype.is_complex or dtype in (torch.float16, torch.bfloat16) and dtype != x.dtype:
        raise Lacking(f"for {dtype}")
    if dtype == torch.bool:
        return truth(x)
    return x if is_float(x) == dtype.is_floating_point else x.float() if dtype.is_floating_point else x.int()


def truncated_quotient(a: Any, b: Any, out: Form) -> Value:
    return (a / b).trunc() if is_float(out) else (nnc.abs(a) // nnc.abs(b)) * nnc.sign(a) * nnc.sign(b)


# Making tensors

def filled(value: Any, out: Form) -> Value:
    if isinstance(value, Value):
        return expanded(cast(value, out.dtype), out)
    if not out.shape:
        return from_float(nnc.tensor(value), out)
    made = from_float(nnc.zeros(*out.shape) if value == 0 else nnc.ones(*out.shape), out)
    return made if value == 0 else scaled(made, value)


def counted(start: Any, step: Any, out: Form) -> Value:
    return plus(scaled(from_int(nnc.arange(out.shape[0]), out), step), start)


def multinomial(weights: Value, count: int, replacement: bool) -> Value:
    if count > 1 and not replacement:
        raise Lacking("of several samples without replacement")
    return weights.log().unsqueeze(axis(-2)).expand(*weights.shape[:-1], count, -1).categorical()


# Reductions

def reduced(x: Value, name: str, dims: Any, keep: bool) -> Value:
    if x.dtype and not x.shape or dims == []:
        dims = None
    return getattr(x, name)(axis(dims), keep or None)


def extreme(x: Value, name: str, dim: int, keep: bool) -> list[Value]:
    """PyTorch gives the gradient to one element, where nnc's `max` shares it among equals."""
    index = getattr(x, "arg" + name)(axis(dim), True)
    both = [x.gather(axis(dim), index), index]
    return both if keep else [value.squeeze(axis(dim)) for value in both]


def spread(x: Value, *, name: str, dim: Any = None, keepdim: bool = False, unbiased: bool = True,
           correction: Any = None) -> Value:
    correction = int(unbiased) if correction is None else correction
    if correction == 1:
        return reduced(x, name, dim, keepdim)
    deviations = x - reduced(x, "mean", dim, True)
    if correction == 0 and name == "var":
        return reduced(deviations**2, "mean", dim, keepdim)
    count = math.prod(x.shape[d] for d in dim) if dim else math.prod(x.shape)
    squares = (count - 1) / (count - correction)
    return reduced(x, name, dim, keepdim) * (squares if name == "var" else squares**0.5)


def spread_and_mean(x: Value, *, name: str, dim: Any = None, keepdim: bool = False, unbiased: bool = True,
                    correction: Any = None) -> list[Value]:
    return [spread(x, name=name, dim=dim, keepdim=keepdim, unbiased=unbiased, correction=correction),
            reduced(x, "mean", dim, keepdim)]


def norm(x: Value, p: float, dims: Any, keep: bool) -> Value:
    if p <= 0:
        raise Lacking(f"of order {p}")
    return x.norm(axis(unless(dims, [])), keep or None, unless(p, 2))


def kth_smallest(x: Value, k: Size, dim: int, keep: bool) -> list[Value]:
    return [part.narrow(axis(dim), k, 1) if keep else part.select(axis(dim), k)
            for part in x.sort(axis(dim)).several(2)]


# Shapes and slices

def shaped(x: Value, shape: Sequence[Size]) -> Value:
    """Tells further rules the shape of an intermediate."""
    x.shape = tuple(shape)
    return x


def reshaped(x: Value, shape: Sequence[Size]) -> Value:
    return x if x.shape == tuple(shape) and x.dtype else x.reshape(*shape)


def expanded(x: Value, out: Form) -> Value:
    return x if x.shape == out.shape and x.dtype else x.expand(*out.shape)


def spread_over(x: Value, dims: Sequence[int], out: Form) -> Value:
    """Broadcasts `x`, whose axes become `dims`."""
    sizes = dict(zip(dims, x.shape))
    return expanded(reshaped(x, [sizes.get(dim, 1) for dim in range(len(out.shape))]), out)


def squeeze(x: Value, dims: Any = None) -> Value:
    """The batch axis stays, also when there is one row."""
    chosen = range(len(x.shape)) if dims is None else [dims] if isinstance(dims, int) else dims
    ones = [dim for dim in chosen if x.shape and x.shape[dim] == 1]
    for dim in ones if len(ones) == 1 else sorted((dim % len(x.shape) for dim in ones), reverse=True):
        x = x.squeeze(axis(dim))
    return x


def bounds(size: Size, start: Size, end: Size) -> tuple[Size, Size]:
    """Python's bounds of a slice, as offsets within the axis."""
    def offset(bound: Size) -> Size:
        if not isinstance(bound, int):
            return size + bound if bound.is_negative else bound
        if isinstance(size, int):
            return max(size + bound, 0) if bound < 0 else min(bound, size)
        return size + bound if bound < 0 else size if bound > TO_THE_END else bound
    return offset(start or 0), size if end is None else offset(end)


def sliced(x: Value, dim: int, start: Size, end: Size, step: int, *, out: Form) -> Value:
    if out.shape == x.shape:
        return x
    first, stop = bounds(x.shape[dim], start, end)
    return x.narrow(axis(dim), first + 1, out.shape[dim]) if step == 1 else x.slice(axis(dim), first + 1, stop, step)


def with_slice(x: Value, new: Value, dim: int, start: Size, end: Size, step: int) -> Value:
    size = x.shape[dim]
    first, stop = bounds(size, start, end)
    if step != 1:
        return x.index_copy(axis(dim), plus(nnc.arange((stop - first + step - 1) // step) * step, first), new)
    before = [x.narrow(axis(dim), 1, first)] if first != 0 else []
    after = [x.narrow(axis(dim), stop + 1, size - stop)] if stop != size else []
    return nnc.cat([*before, new, *after], axis(dim)) if before or after else new


def with_selection(x: Value, new: Value, dim: int, at: Size) -> Value:
    """In this form, each round of a loop that fills a tensor reads alike."""
    size, dim = x.shape[dim], dim % len(x.shape)
    chosen = nnc.arange(size).eq(size + at if isinstance(at, int) and at < 0 else at)
    if dim < len(x.shape) - 1:
        chosen = chosen.reshape(-1, *[1] * (len(x.shape) - dim - 1))
    return chosen.where(new.unsqueeze(axis(dim)), x)


def with_piece(x: Value, new: Value, dim: int, forms: Sequence[Form], piece: int) -> Value:
    if len(forms[piece].shape) < len(x.shape):
        return with_selection(x, new, dim, piece)
    start = sum(form.shape[dim] for form in forms[:piece])
    return with_slice(x, new, dim, start, start + forms[piece].shape[dim], 1)


def pieces(cut: Value, x: Value, dim: int, out: Sequence[Form]) -> list[Value]:
    sizes = [form.shape[dim] for form in out]
    if len(out) <= MOST_RESULTS and 0 not in sizes:
        return cut.several(len(out))
    return [x.narrow(axis(dim), sum(sizes[:k]) + 1, size) for k, size in enumerate(sizes)]


def concatenate(tensors: list[Value], dim: int) -> Value:
    tensors = [x for x in tensors if 0 not in x.shape] or tensors
    return tensors[0] if len(tensors) == 1 else nnc.cat(listed(tensors), axis(dim))


def diagonal(x: Value, offset: int, first: int, second: int, *, out: Form) -> Value:
    first, second, length = first % len(x.shape), second % len(x.shape), out.shape[-1]
    letters = ["z" if dim in (first, second) else chr(ord("a") + dim) for dim in range(len(x.shape))]
    square = x
    for dim, skipped in (first, max(-offset, 0)), (second, max(offset, 0)):
        square = square if x.shape[dim] == length else square.narrow(axis(dim), skipped + 1, length)
    return from_float(nnc.einsum(f"{''.join(letters)}->{''.join(letters).replace('z', '')}z", square), out)


def pad(x: Value, sizes: Sequence[Size], mode: str, value: Any = None) -> Value:
    for k in range(len(sizes) // 2):
        if (margins := (sizes[2 * k], sizes[2 * k + 1])) != (0, 0):
            x = x.pad(axis(-1 - k), *margins, mode=unless(mode, "constant"), value=value or None)
    return x


def adjacent(x: Value, indices: Sequence[Value | None]) -> tuple[Value, int, list[Value], list[int]]:
    """`x` with its indexed axes together, the first of those, the indices, and the new order of the axes, if any."""
    dims = [dim for dim, index in enumerate(indices) if index is not None]
    given = [index for index in indices if index is not None]
    if any(index.dtype in (torch.bool, torch.uint8) for index in given):
        raise Lacking("by a mask, which makes a shape depend on the data; use torch.where")
    if dims[-1] - dims[0] == len(dims) - 1:
        return x, dims[0], given, []
    order = dims + [dim for dim in range(len(x.shape)) if dim not in dims]
    return x.permute(*map(axis, order)), 0, given, order


def index(x: Value, indices: Sequence[Value | None]) -> Value:
    x, first, given, _ = adjacent(x, indices)
    return x.index(axis(first), *given)


def index_put(x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool) -> Value:
    *skipped, mask = indices
    if mask and mask.dtype == torch.bool and not any(skipped) and math.prod(values.shape) == 1:
        spare = len(x.shape) - len(skipped) - len(mask.shape)
        mask = mask.reshape(*mask.shape, *[1] * spare) if spare else mask
        return x.masked_fill(mask, x + values if accumulate else values)
    moved, first, given, order = adjacent(x, indices)
    result = moved.index_put(axis(first), given, values, accumulate or None)
    return result.permute(*(axis(order.index(dim)) for dim in range(len(order)))) if order else result


# Layers

def dropout(x: Value, p: float, is_on: bool, *, in_training: bool) -> Value:
    if p == 0 or in_training and not is_on:
        return x
    if is_on and not in_training:  # nnc's own is off then
        return nnc.rand(*x.shape).ge(p).where(x / (1 - p), 0)
    return x.dropout(p)


def channel_dropout(x: Value, p: float, is_on: bool, *, in_training: bool) -> Value:
    shape = (*x.shape[:2], *[1] * (len(x.shape) - 2))
    ones = shaped(nnc.ones(*shape), shape)
    kept = dropout(ones, p, is_on, in_training=in_training)
    return x if kept is ones else x * kept


def embedding(weight: Value, ids: Value, padding: int, *, sparse: bool) -> Value:
    rows = weight.index_select(axis(0), ids)
    return rows if padding < 0 else ids.eq(padding).unsqueeze(axis(-1)).where(rows.detach(), rows)


def embedding_bag(weight: Value, ids: Value, offsets: Value, *, mode: int, sparse: bool,
                  per_sample_weights: Value | None, out: Sequence[Form]) -> list[Value | Lacking]:
    if mode == MAXIMUM_OF_BAG:
        raise Lacking("with mode='max'")
    rows = scaled(weight.index_select(axis(0), ids), per_sample_weights.unsqueeze(axis(1)) if per_sample_weights else 1)
    starts = nnc.zeros(ids.shape[0] + 1).int().index_add(axis(0), offsets, 1)
    bags = starts.narrow(axis(0), 1, ids.shape[0]).cumsum(axis(0)) - 1
    total = nnc.zeros(*out[0].shape).index_add(axis(0), bags, rows)
    if mode == MEAN_OF_BAG:
        total = total / nnc.zeros(offsets.shape[0], 1).index_add(axis(0), bags, 1).maximum(1)
    return [total, *[Lacking("with its further results")] * (len(out) - 1)]


def batched(x: Value, rank: int) -> Value:
    if len(x.shape) != rank + 2:
        raise Lacking("without a batch axis")
    return x


def convolution(name: str, x: Value, weight: Value, bias: Value | None, stride: Any, padding: Any, dilation: Any,
                groups: Size, output_padding: Any = 0) -> Value:
    return getattr(batched(x, len(weight.shape) - 2), name)(
        weight, bias, stride=unless(uniform(stride), 1), padding=unless(uniform(padding), 0),
        dilation=unless(uniform(dilation), 1), groups=unless(groups, 1),
        output_padding=unless(uniform(output_padding), 0))


def transposed_convolution(name: str, x: Value, weight: Value, bias: Value | None, stride: Any, padding: Any,
                           output_padding: Any, groups: Size, dilation: Any) -> Value:
    return convolution(name, x, weight, bias, stride, padding, dilation, groups, output_padding)


def any_convolution(x: Value, weight: Value, bias: Value | None, stride: Any, padding: Any, dilation: Any,
                    transposed: bool, output_padding: Any, groups: Size) -> Value:
    name = f"conv{'_transpose' * transposed}{len(weight.shape) - 2}d"
    if name == "conv_transpose3d":
        raise Lacking("in three dimensions")
    return convolution(name, x, weight, bias, stride, padding, dilation, groups, output_padding)


def batch_norm(x: Value, weight: Value | None, bias: Value | None, mean: Value | None, variance: Value | None,
               learns: bool, momentum: float, eps: float, *, in_training: bool) -> Value:
    if mean is None or variance is None or learns == in_training:
        return x.batch_norm(mean, variance, weight, bias, momentum=unless(momentum, 0.1), eps=unless(eps, 1e-5))
    if learns:
        raise Lacking("that updates its statistics in evaluation mode")

    def per_channel(vector: Value) -> Value:
        return vector.reshape(-1, *[1] * (len(x.shape) - 2))
    scale = scaled((variance + eps).rsqrt(), weight or 1)
    return plus((x - per_channel(mean)) * per_channel(scale), bias and per_channel(bias))


def instance_norm(x: Value, weight: Value | None, bias: Value | None, *, eps: float, use_input_stats: bool,
                  momentum: float, running_mean: Value | None, running_var: Value | None) -> Value:
    if running_mean:
        raise Lacking("with track_running_stats")
    return x.group_norm(x.shape[1], weight, bias, unless(eps, 1e-5))


def pool(x: Value, name: str, rank: int, out: Form, size: Any, stride: Any, padding: Any, dilation: Any = 1,
         **flags: Any) -> Value:
    """Three axes are pooled as the last two, and then the first."""
    geometry = [sizes if isinstance(sizes, list) and len(sizes) == rank else [uniform(sizes)] * rank
                for sizes in (size, stride or size, padding, dilation)]

    def apply(y: Value, axes: slice) -> Value:
        window, step, margin, spacing = (uniform(sizes[axes]) for sizes in geometry)
        return getattr(y, f"{name}{min(rank, 2)}d")(window, stride=unless(step, window), padding=unless(margin, 0),
                                                    dilation=unless(spacing, 1), **flags)
    if rank < 3 and len(x.shape) == rank + 1:
        return apply(x.unsqueeze(axis(0)), slice(rank)).squeeze(axis(0))
    if rank < 3:
        return apply(x, slice(rank))
    rows, channels, depth, _, _ = batched(x, rank).shape
    planes = apply(x.flatten(axis(1), axis(2)), slice(1, 3)).reshape(rows, channels, depth, -1)
    geometry = [[sizes[0], neutral] for sizes, neutral in zip(geometry, (1, 1, 0, 1))]
    return apply(planes, slice(2)).reshape(*out.shape)


def adaptive_average(x: Value, sizes: Sequence[Size]) -> Value:
    rank = len(sizes)
    if len(x.shape) == rank + 2 and rank < 3:
        return getattr(x, f"adaptive_avg_pool{rank}d")(uniform(sizes))
    return adaptive(x, "mean", sizes)


def adaptive(x: Value, name: str, sizes: Sequence[Size]) -> Value:
    if set(sizes) == {1}:
        return reduced(x, name, list(range(-len(sizes), 0)), True)
    for dim, (old, new) in enumerate(zip(x.shape[-len(sizes):], sizes), -len(sizes)):
        windows = [(k * old // new, -(-(k + 1) * old // new)) for k in range(new)]
        if old % new == 0:
            x = getattr(x.unfold(axis(dim), old // new, old // new), name)(axis(-1))
        else:
            x = nnc.cat([getattr(x.narrow(axis(dim), first + 1, stop - first), name)(axis(dim), True)
                         for first, stop in windows], axis(dim))
    return x


def adaptive_maximum(x: Value, sizes: Sequence[Size]) -> list[Value | Lacking]:
    return [adaptive(x, "max", sizes), Lacking("with return_indices")]


def interpolate(x: Value, mode: str | None, size: Any, align_corners: bool, factors: Any) -> Value:
    return x.interpolate(size=uniform(size), scale_factor=uniform(factors), mode=mode,
                         align_corners=align_corners or None)


def attention(q: Value, k: Value, v: Value, mask: Value | None, rate: float, is_causal: bool, *, scale: float | None,
              enable_gqa: bool) -> Value:
    usual = scale is None or not isinstance(scale, sympy.Basic) and math.isclose(scale, q.shape[-1]**-0.5)
    return nnc.attention(q, k, v, **{"bias" if mask and is_float(mask) else "mask": mask}, causal=is_causal or None,
                         scale=None if usual else scale, dropout=rate or None)


def ctc(x: Value, labels: Value, steps: Value, counts: Value, blank: int, reduction: str, zero_infinity: bool) -> Value:
    if len(x.shape) != 3 or len(labels.shape) != 2:
        raise Lacking("unless the targets are padded to [batch, longest]")
    return losses.ctc(x.transpose(axis(0), axis(1)), labels, steps, counts, blank=blank or None,
                      reduction=unless(reduction, "mean"), zero_infinity=zero_infinity or None)


def classes_last(x: Value) -> Value:
    rank = len(x.shape)
    if rank <= 3:
        return x if rank < 3 else x.transpose(axis(1), axis(2))
    return x.permute(*map(axis, [0, *range(2, rank), 1]))
