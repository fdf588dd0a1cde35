"""Seconds per training step of any model script in JAX, the whole step under one jit.

usage: PYTHONPATH=tests/conformance/oracle script_jax.py SCRIPT.lua jit|loop|check
`loop` also moves the loop over steps into XLA. `check` compares one loss with PyTorch's.
"""
import operator
import sys

import jax
import jax.numpy as jnp
import torch
from jax import lax, tree
from ops import OPS as TORCH_OPS
from ops import Attention, axis
from recording import Ref, record
from timing import report
from torch import nn


def dense(p, x, prefix=""):
    return x @ p[prefix + "weight"] + p.get(prefix + "bias", 0)


def normalise(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + eps)


def channels_last(f):
    """XLA cancels the transposes between neighbouring layers."""
    return lambda m, p, x: jnp.moveaxis(f(m, p, jnp.moveaxis(x, 1, -1)), -1, 1)


@channels_last
def convolution(m, p, x):
    places = "HWD"[:x.ndim - 2]
    return p.get("bias", 0) + lax.conv_general_dilated(
        x, p["weight"], m.stride, [(n, n) for n in m.padding], rhs_dilation=m.dilation, feature_group_count=m.groups,
        dimension_numbers=(f"N{places}C", f"{places}IO", f"N{places}C"))


@channels_last
def transposed(m, p, x):
    padding = [(k - 1 - n, k - 1 - n + o) for k, n, o in zip(m.kernel_size, m.padding, m.output_padding)]
    return p.get("bias", 0) + lax.conv_general_dilated(x, p["weight"][::-1, ::-1], (1, 1), padding, m.stride,
                                                       dimension_numbers=("NHWC", "HWOI", "NHWC"))


@channels_last
def max_pool(m, _, x):
    (n, h, w, c), k = x.shape, m.kernel_size
    assert m.stride == k and not m.padding
    return x.reshape(n, h // k, k, w // k, k, c).max((2, 4))


@channels_last
def batch_norm(m, p, x):
    return normalise(x, tuple(range(x.ndim - 1)), m.eps) * p["weight"] + p["bias"]


@channels_last
def group_norm(m, p, x):
    groups = x.reshape(len(x), -1, m.num_groups, x.shape[-1] // m.num_groups)
    return normalise(groups, (1, 3), m.eps).reshape(x.shape) * p["weight"] + p["bias"]


def attention(q, k, v, options=None):
    scores = q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5
    if (options or {}).get("causal"):
        scores = jnp.where(jnp.tri(q.shape[-2], dtype=bool), scores, -jnp.inf)
    return jax.nn.softmax(scores) @ v


def self_attention(m, p, x):
    q, k, v = dense(p, x, "in_proj_").reshape(*x.shape[:2], 3, m.num_heads, -1).transpose(2, 0, 3, 1, 4)
    return dense(p, attention(q, k, v, {"causal": m.causal}).swapaxes(1, 2).reshape(x.shape), "out_proj.")


def recurrence(m, p, x):
    assert m.num_layers == 1 and not m.bidirectional

    def lstm(state, gates):
        i, f, g, o = jnp.split(gates + state[0] @ p["weight_hh_l0"] + p["bias_hh_l0"], 4, -1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    def gru(state, gates):
        r, z, n = jnp.split(gates, 3, -1)
        hr, hz, hn = jnp.split(state[0] @ p["weight_hh_l0"] + p["bias_hh_l0"], 3, -1)
        n = jnp.tanh(n + jax.nn.sigmoid(r + hr) * hn)
        h = n + jax.nn.sigmoid(z + hz) * (state[0] - n)
        return (h,), h

    cell, count = (lstm, 2) if isinstance(m, nn.LSTM) else (gru, 1)
    state, output = lax.scan(cell, (jnp.zeros((len(x), m.hidden_size)),) * count,
                             x.swapaxes(0, 1) @ p["weight_ih_l0"] + p["bias_ih_l0"])
    return output.swapaxes(0, 1), *(s[None] for s in state)


def gelu(x, approximate="none"):
    return jax.nn.gelu(x, approximate == "tanh")


def reduction(f):
    return lambda t, a=None, keep=False: f(t, None if a is None else tuple(axis(a if isinstance(a, list) else [a])),
                                           keepdims=keep)


def scatter_add(t, a, index, values):
    at = list(jnp.indices(index.shape, sparse=True))
    at[axis(a)] = index
    return t.at[tuple(at)].add(values)


LAYERS = {
    nn.Linear: lambda m, p, x: dense(p, x), nn.Embedding: lambda m, p, x: p["weight"][x],
    nn.Conv1d: convolution, nn.Conv2d: convolution, nn.ConvTranspose2d: transposed, nn.MaxPool2d: max_pool,
    nn.BatchNorm1d: batch_norm, nn.BatchNorm2d: batch_norm, nn.GroupNorm: group_norm,
    nn.LayerNorm: lambda m, p, x: normalise(x, -1, m.eps) * p["weight"] + p["bias"],
    nn.RMSNorm: lambda m, p, x: x * lax.rsqrt((x * x).mean(-1, keepdims=True) + m.eps) * p["weight"],
    nn.LSTM: recurrence, nn.GRU: recurrence, Attention: self_attention,
    nn.Flatten: lambda m, p, x: x.reshape(len(x), -1), nn.ReLU: lambda m, p, x: jax.nn.relu(x),
    nn.Tanh: lambda m, p, x: jnp.tanh(x), nn.SiLU: lambda m, p, x: jax.nn.silu(x),
    nn.GELU: lambda m, p, x: gelu(x, m.approximate),
}

OPS = {
    **{name: getattr(jnp, name) for name in ("abs", "exp", "log", "sqrt", "sin", "cos", "tanh", "floor", "matmul",
                                             "where", "maximum", "minimum")},
    **{name: getattr(jax.nn, name) for name in ("relu", "silu", "sigmoid", "softplus")},
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "neg", "lt", "le", "gt", "ge", "eq",
                                                  "ne")},
    **{name: reduction(getattr(jnp, name)) for name in ("sum", "mean", "max", "min")},
    "div": operator.truediv, "clamp": jnp.clip, "gelu": gelu, "attention": attention, "detach": lax.stop_gradient,
    "float": lambda t: t.astype(jnp.float32), "int": lambda t: t.astype(jnp.int32), "zeros": lambda *s: jnp.zeros(s),
    "softmax": lambda t, a: jax.nn.softmax(t, axis(a)), "log_softmax": lambda t, a: jax.nn.log_softmax(t, axis(a)),
    "reshape": lambda t, *shape: t.reshape(shape), "expand": lambda t, *shape: jnp.broadcast_to(t, shape),
    "transpose": lambda t, a, b: t.swapaxes(axis(a), axis(b)), "permute": lambda t, *o: t.transpose(axis(list(o))),
    "narrow": lambda t, a, first, n: lax.slice_in_dim(t, axis(first), axis(first) + n, axis=axis(a)),
    "select": lambda t, a, position: lax.index_in_dim(t, axis(position), axis(a), False),
    "chunk": lambda t, count, a: jnp.split(t, count, axis(a)), "unsqueeze": lambda t, a: jnp.expand_dims(t, axis(a)),
    "cat": lambda ts, a: jnp.concatenate(ts, axis(a)), "stack": lambda ts, a: jnp.stack(ts, axis(a)),
    "pad": lambda t, a, *sides: jnp.pad(t, [sides if k == axis(a) % t.ndim else (0, 0) for k in range(t.ndim)]),
    "gather": lambda t, a, index: jnp.take_along_axis(t, index, axis(a)), "scatter_add": scatter_add,
    "loss.mse": lambda x, y: jnp.mean((x - y) ** 2), "loss.l1": lambda x, y: jnp.mean(abs(x - y)),
    "loss.bce_with_logits": lambda x, y: jnp.mean(jax.nn.softplus(x) - x * y),
    "loss.cross_entropy": lambda x, y: -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(x), y[..., None], -1)),
}


def resolve(args, values):
    return tree.map(lambda a: values[a] if isinstance(a, Ref) else a, args)


def evaluate(recording, steps, given, operations):
    """Every value by its number. Those in `given` are kept as they are."""
    values = dict(given)
    for k, (results, name, args) in enumerate(steps):
        if name == "grad":
            output, by = args[:2]

            def again(*xs, earlier=steps[:k], output=output, by=by):
                return evaluate(recording, earlier, {**given, **dict(zip(by, xs))}, operations)[output]
            y, pull = jax.vjp(again, *[values[r] for r in by])
            made = pull(values[args[2]] if len(args) > 2 else jnp.ones_like(y))
        else:
            made = operations(name, args, resolve(args, values))
        values = {**dict(zip(results, made if k in recording.several else [made])), **values}
    return values


def as_jax(owner, name, t):
    """Weights are stored as JAX programs store them, with the outputs last."""
    x = jnp.asarray(t.detach().numpy())
    if x.ndim < 2 or isinstance(owner, (nn.Embedding, torch.Tensor)):
        return x
    return x.T if x.ndim == 2 else x.transpose(*range(2, x.ndim), 1, 0)


def update(kind, options, p, g, m, v, t):
    lr, decay = options["lr"], options.get("weight_decay", 0.01 * (kind == "adamw"))
    if kind == "sgd":
        g = g + decay * p if decay else g
        m = options["momentum"] * m + g if "momentum" in options else m
        return p - lr * (m if "momentum" in options else g), m, v
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p * (1 - lr * decay) - lr / (1 - 0.9**t) * m / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v


def main(script: str, mode: str) -> None:
    recording = record(script)
    trained, frozen = {}, {}
    for k, owner in enumerate(recording.objects):
        for name, t in owner.named_parameters() if isinstance(owner, nn.Module) else [("", owner)]:
            (trained if t.requires_grad and k in recording.leaves else frozen)[k, name] = as_jax(owner, name, t)

    def operations(name, refs, args):
        if name != "apply":
            return OPS[name](*args)
        return LAYERS[type(recording.objects[refs[0]])](recording.objects[refs[0]], args[0], args[2])

    def loss(p, frozen, batch):
        given = {k: {} for k in range(len(recording.objects))} | dict(zip(recording.inputs, batch))
        for (k, name), x in {**p, **frozen}.items():
            given[k] = {**given[k], name: x} if name else x
        return evaluate(recording, recording.steps, given, operations)[recording.loss]

    def step(state, frozen, batch):
        p, m, v, t, _ = state
        value, g = jax.value_and_grad(loss)(p, frozen, batch)
        if "clip_norm" in recording.options:
            scale = jnp.minimum(1, recording.options["clip_norm"] * lax.rsqrt(sum((x * x).sum() for x in g.values())))
            g = {k: x * scale for k, x in g.items()}
        new = {k: update(recording.optimizer, recording.options, p[k], g[k], m[k], v[k], t) for k in p}
        return *({k: new[k][i] for k in p} for i in range(3)), t + 1, value

    def many(state, frozen, steps, columns):
        return lax.fori_loop(0, steps, lambda i, s: step(s, frozen, [c[i % 16] for c in columns]), state)

    drawn = [recording.draw() for _ in range(16)]
    batches = [[jnp.asarray(t.numpy()) for t in batch] for batch in drawn]
    if mode == "check":
        values = dict(enumerate(recording.objects))
        values |= {r: t.requires_grad_(t.is_floating_point()) for r, t in zip(recording.inputs, drawn[0])}
        for k, (results, name, args) in enumerate(recording.steps):
            made = TORCH_OPS[name](*resolve(args, values))
            values |= zip(results, made if k in recording.several else [made])
        ours, theirs = float(jax.jit(loss)(trained, frozen, batches[0])), values[recording.loss].item()
        print(f"JAX {ours:.6g}, PyTorch {theirs:.6g}")
        sys.exit(abs(ours - theirs) > 1e-3 * abs(theirs))
    state = (trained, *(tree.map(jnp.zeros_like, trained) for _ in range(2)), jnp.int32(1), jnp.float32(0))
    stacked = [jnp.stack(column) for column in zip(*batches)]
    one, many = jax.jit(step, donate_argnums=0), jax.jit(many, donate_argnums=0)

    def run(steps):
        nonlocal state
        if mode == "loop":
            state = many(state, frozen, steps, stacked)
        else:
            for i in range(steps):
                state = one(state, frozen, batches[i % 16])
        return float(state[-1])

    report(run, peer=f"jax-{mode}", version=jax.__version__, workload=script)


main(*sys.argv[1:])
