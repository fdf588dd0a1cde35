"""The table of layers: PyTorch's modules that nnc has under the same name.

A module that does not fit its entry, by an option, a hook or the way in which it is called, is translated like the
user's own, operation by operation.
"""
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import nn

from . import lua
from .idioms import is_float, lone, uniform, unless
from .values import Lacking, Value, axis, parts_of

Callee = Callable[..., Value]
Results = list[Value | Lacking]

STANDARD_TENSORS = re.compile(r"(in_proj_)?(weight|bias)(_[ih]h(_l\d+(_reverse)?)?)?|running_(mean|var)|num_batches_.*")
HARMLESS_METHODS = {"reset_parameters", "extra_repr", "_load_from_state_dict"}
IRRELEVANT_OPTIONS = {"self", "args", "kwargs", "inplace", "device", "dtype", "batch_first", "_weight", "_freeze"}

# Shorter names for the parameters of constructors.
HINTS = {"in_features": "inputs", "in_channels": "inputs", "out_features": "outputs", "out_channels": "outputs",
         "num_features": "channels", "num_channels": "channels", "kernel_size": "kernel", "p": "dropout",
         **dict.fromkeys(["normalized_shape", "embedding_dim", "embed_dim", "d_model"], "width")}


def simply(callee: Callee, module: nn.Module, input: Value) -> Results:
    return [callee(input)]


def batch_first(x: Any, module: nn.Module) -> Any:
    """Its own inverse."""
    if not isinstance(x, Value) or x.dtype and len(x.shape) != 3:
        raise Lacking("on packed or unbatched sequences")
    return x if module.batch_first else x.transpose(axis(0), axis(1))


def recurrence(callee: Callee, module: nn.Module, input: Value, hx: Any = None) -> Results:
    states = hx if isinstance(hx, (tuple, list)) else [hx]
    output, *last = callee(batch_first(input, module), *states).several(2 + isinstance(module, nn.LSTM))
    for state, name in zip(last, "hc"):
        state.hint = name
    return [batch_first(output, module), *last]


def cell(callee: Callee, module: nn.Module, input: Value, hx: Any = None) -> Results:
    return [*callee(input, *hx or ()).several(2)] if isinstance(module, nn.LSTMCell) else [callee(input, hx)]


def masks(heads: int, padding: Value | None, pairs: Value | None, prefix: str = "") -> dict[str, Value]:
    """PyTorch's masks hide the keys at which they are true, or are added to the scores."""
    found: dict[str, Value] = {}
    for mask in filter(None, (padding, pairs)):
        name, value = (prefix + "bias", mask) if is_float(mask) else (prefix + "mask", mask.eq(0))
        if mask is padding:
            value = value.reshape(-1, 1, 1, mask.shape[-1])
        elif len(mask.shape) == 3:
            value = value.reshape(-1, heads, *mask.shape[1:])
        found[name] = value if name not in found else found[name] + value if is_float(mask) else found[name] & value
    return found


def attention(callee: Callee, module: nn.Module, query: Value, key: Value, value: Value,
              key_padding_mask: Value | None = None, need_weights: bool = True, attn_mask: Value | None = None,
              average_attn_weights: bool = True, is_causal: bool = False) -> Results:
    result = callee(batch_first(query, module), memory=None if key is query else batch_first(key, module),
                    values=None if value is key else batch_first(value, module),
                    **masks(module.num_heads, key_padding_mask, attn_mask))
    return [batch_first(result, module), *[Lacking("with need_weights")] * need_weights]


def encoder(callee: Callee, module: nn.Module, src: Value, src_mask: Value | None = None,
            src_key_padding_mask: Value | None = None, is_causal: bool = False) -> Results:
    inner = module.self_attn
    options = masks(inner.num_heads, src_key_padding_mask, None if is_causal else src_mask)
    return [batch_first(callee(batch_first(src, inner), causal=is_causal or None, **options), inner)]


def decoder(callee: Callee, module: nn.Module, tgt: Value, memory: Value, tgt_mask: Value | None = None,
            memory_mask: Value | None = None, tgt_key_padding_mask: Value | None = None,
            memory_key_padding_mask: Value | None = None, tgt_is_causal: bool = False,
            memory_is_causal: bool = False) -> Results:
    inner = module.self_attn
    options = (masks(inner.num_heads, tgt_key_padding_mask, None if tgt_is_causal else tgt_mask)
               | masks(inner.num_heads, memory_key_padding_mask, memory_mask, "memory_"))
    result = callee(batch_first(tgt, inner), batch_first(memory, inner), causal=tgt_is_causal or None, **options)
    return [batch_first(result, inner)]


def has_bias(module: nn.Module) -> bool:
    return module.bias is not None and module.bias is not False


def activation(module: nn.Module) -> str:
    name = {nn.functional.relu: "relu", nn.functional.gelu: "gelu"}.get(module.activation)
    return name or {"ReLU()": "relu", "GELU(approximate='none')": "gelu"}.get(repr(module.activation), "")


def transformer_fits(module: nn.Module) -> bool:
    """Whether its parts are as its constructor made them."""
    kinds = {"self": nn.MultiheadAttention, "mult": nn.MultiheadAttention, "line": nn.Linear, "norm": nn.LayerNorm,
             "drop": nn.Dropout, "acti": type(module.activation)}
    parts = dict(module.named_children())
    rates = {part.p if name.startswith("drop") else part.dropout for name, part in parts.items()
             if type(part) in (nn.Dropout, nn.MultiheadAttention)}
    return (all(type(part) is kinds.get(name[:4]) and find(part) and part.training == module.training
                for name, part in parts.items()) and len(rates) == 1 and bool(activation(module)))


@dataclasses.dataclass
class Layer:
    sizes: str = ""  # the attributes that are its arguments
    options: str = ""  # those that are its options, with PyTorch's defaults; any other must be at its default
    ranks: tuple[int, ...] = ()  # of the input, if not all will do
    translate: Callable[..., Results] = simply
    read: Mapping[str, Callable[[nn.Module], Any]] = dataclasses.field(default_factory=dict)  # if not an attribute
    fits: Callable[[nn.Module], bool] = lambda module: not list(module.children())
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # that the signature does not give

    def value(self, module: nn.Module, name: str) -> Any:
        return self.read[name](module) if name in self.read else uniform(getattr(module, name))


BIAS = {"bias": has_bias}
WINDOW = {"stride": lambda m: unless(uniform(m.stride), uniform(m.kernel_size))}
NORMALIZED = {"normalized_shape": lambda m: lone(m.normalized_shape), **BIAS}
CHANNELS, KERNEL = "in_channels out_channels kernel_size", "stride padding dilation groups bias"
RECURRENT = Layer("input_size hidden_size", "num_layers bias dropout bidirectional", translate=recurrence,
                  defaults={"num_layers": 1, "bias": True, "dropout": 0, "bidirectional": False, "proj_size": 0,
                            "nonlinearity": "tanh"})
TRANSFORMER = Layer("d_model nhead", "dim_feedforward dropout activation layer_norm_eps norm_first bias",
                    fits=transformer_fits, defaults={"activation": "relu"}, read={
                        "d_model": lambda m: m.self_attn.embed_dim, "nhead": lambda m: m.self_attn.num_heads,
                        "dim_feedforward": lambda m: m.linear1.out_features, "dropout": lambda m: m.dropout.p,
                        "activation": activation, "layer_norm_eps": lambda m: m.norm1.eps,
                        "bias": lambda m: has_bias(m.linear1)})


def whole_affine(module: nn.Module) -> bool:
    return not list(module.children()) and (not module.affine or has_bias(module))


def by_rank(name: str, ranks: str, layer: Layer) -> dict[type, Layer]:
    return {getattr(nn, f"{name}{rank}d"): dataclasses.replace(layer, ranks=(int(rank) + 2,)) for rank in ranks}


LAYERS: dict[type, Layer] = {
    **dict.fromkeys([nn.ReLU, nn.ReLU6, nn.SiLU, nn.Mish, nn.Tanh, nn.Sigmoid, nn.Hardswish, nn.Hardsigmoid,
                     nn.Identity], Layer()),
    nn.LeakyReLU: Layer("negative_slope"),
    nn.ELU: Layer("alpha"),
    nn.GELU: Layer("approximate", read={"approximate": lambda m: unless(m.approximate, "none")}),
    nn.PReLU: Layer("num_parameters", "init"),
    nn.GLU: Layer("dim", read={"dim": lambda m: axis(m.dim)}),
    nn.Softmax: Layer("dim", read={"dim": lambda m: axis(m.dim)}, fits=lambda m: m.dim is not None),
    nn.Dropout: Layer("p"),
    nn.Flatten: Layer("", "start_dim end_dim", defaults={"start_dim": axis(1), "end_dim": axis(-1)},
                      read={"start_dim": lambda m: axis(m.start_dim), "end_dim": lambda m: axis(m.end_dim)}),
    nn.Linear: Layer("in_features out_features", "bias", read={
        "in_features": lambda m: m.weight.shape[1], "out_features": lambda m: m.weight.shape[0], **BIAS}),
    nn.Embedding: Layer("num_embeddings embedding_dim", "padding_idx sparse"),
    **by_rank("Conv", "123", Layer(CHANNELS, KERNEL + " padding_mode", read=BIAS)),
    **by_rank("ConvTranspose", "12", Layer(CHANNELS, KERNEL + " output_padding", read=BIAS)),
    **by_rank("MaxPool", "12", Layer("kernel_size", "stride padding dilation ceil_mode", read=WINDOW)),
    **by_rank("AvgPool", "1", Layer("kernel_size", "stride padding ceil_mode count_include_pad", read=WINDOW)),
    **by_rank("AvgPool", "2", Layer("kernel_size", "stride padding ceil_mode count_include_pad divisor_override",
                                    read=WINDOW)),
    **by_rank("AdaptiveAvgPool", "12", Layer("output_size", fits=lambda m: "None" not in str(m.output_size))),
    nn.Upsample: Layer("", "size scale_factor mode align_corners",
                       fits=lambda m: m.mode != "area" and not m.recompute_scale_factor),
    nn.PixelShuffle: Layer("upscale_factor", ranks=(4,)),
    nn.BatchNorm1d: (BATCH_NORM := Layer("num_features", "eps momentum affine track_running_stats", (2, 3),
                                         read={"bias": lambda m: True}, fits=whole_affine)),
    nn.BatchNorm2d: dataclasses.replace(BATCH_NORM, ranks=(4,)),
    **by_rank("InstanceNorm", "12", Layer("num_features", "eps affine", fits=whole_affine,
                                          read={"bias": lambda m: True, "momentum": lambda m: 0.1})),
    nn.GroupNorm: Layer("num_groups num_channels", "eps affine", read={"bias": lambda m: True}, fits=whole_affine),
    nn.LayerNorm: Layer("normalized_shape", "eps elementwise_affine bias", read={
        **NORMALIZED, "bias": lambda m: has_bias(m) or not m.elementwise_affine}),
    nn.RMSNorm: Layer("normalized_shape", "eps elementwise_affine", read=NORMALIZED),
    nn.LSTM: RECURRENT,
    nn.GRU: RECURRENT,
    nn.RNN: dataclasses.replace(RECURRENT, options=RECURRENT.options + " nonlinearity"),
    **dict.fromkeys([nn.LSTMCell, nn.GRUCell], Layer("input_size hidden_size", "bias", (2,), cell)),
    nn.MultiheadAttention: Layer(
        "embed_dim num_heads", "dropout bias", translate=attention,
        fits=lambda m: isinstance(m.out_proj, nn.Linear) and find(m.out_proj) is not None,
        read={"bias": lambda m: m.in_proj_bias is not None, "kdim": lambda m: unless(m.kdim, m.embed_dim),
              "vdim": lambda m: unless(m.vdim, m.embed_dim)}),
    nn.TransformerEncoderLayer: dataclasses.replace(TRANSFORMER, translate=encoder),
    nn.TransformerDecoderLayer: dataclasses.replace(TRANSFORMER, translate=decoder),
}


def kind_of(module: nn.Module) -> type | None:
    """The class in the table that the module's is, or extends without changing what it computes."""
    cls = type(module)
    for depth, base in enumerate(cls.__mro__):
        if base in LAYERS:
            added = {name for between in cls.__mro__[:depth] for name in vars(between) if not name.startswith("__")}
            return None if added and added & set(dir(base)) - HARMLESS_METHODS else base
    return None


@functools.cache
def defaults_of(kind: type) -> dict[str, Any]:
    declared = {name: p.default for name, p in inspect.signature(kind.__init__).parameters.items()  # type: ignore[misc]
                if name not in IRRELEVANT_OPTIONS}
    return declared | dict(LAYERS[kind].defaults)


def has_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def find(module: nn.Module) -> Layer | None:
    """The entry that the module fits."""
    kind = kind_of(module)
    if not kind or has_hooks(module):
        return None
    layer = LAYERS[kind]
    tensors = {name: tensor for name, tensor in (module._parameters | module._buffers).items() if tensor is not None}
    is_standard = all(STANDARD_TENSORS.fullmatch(name) and (name in module._buffers) == name.startswith(("run", "num"))
                      for name in tensors) and not isinstance(vars(module).get("weight"), torch.Tensor)
    others = defaults_of(kind).keys() - {*layer.sizes.split(), *layer.options.split()}
    at_defaults = all(layer.value(module, name) == defaults_of(kind)[name]
                      for name in others if name in layer.read or hasattr(module, name))
    return layer if is_standard and at_defaults and layer.fits(module) else None


def translate_call(module: nn.Module, callee: Callee, arguments: Mapping[str, Any]) -> Results:
    layer = LAYERS[kind_of(module) or nn.Module]
    first, *others = arguments.values()
    if layer.translate is simply:
        arguments = {"input": first}
        if not isinstance(first, Value) or any(other is not None for other in others):
            raise Lacking("with these arguments")
    if layer.ranks and len(first.shape) not in layer.ranks:
        raise Lacking("without a batch axis")
    return layer.translate(callee, module, **arguments)


def token(value: Any, hint: str) -> lua.Token:
    parts: Any = parts_of(value, hint=HINTS.get(hint, hint))
    return parts[0] if len(parts) == 1 else lua.text(parts)


def construct(module: nn.Module, is_resting: bool) -> lua.Line:
    """The call that makes the layer. One that rests is in evaluation mode also while the net trains."""
    kind = kind_of(module)
    assert kind
    layer = LAYERS[kind]

    def value(name: str) -> Any:
        return 0.0 if is_resting and name in ("p", "dropout") else layer.value(module, name)

    def default(name: str) -> str:
        given, usual = value(name), defaults_of(kind)[name]
        return str(token(given if not isinstance(given, Value) and given == usual else usual, name))
    sizes = [[token(value(name), name)] for name in layer.sizes.split() if value(name) is not None]
    options = tuple((name, token(value(name), name), default(name)) for name in layer.options.split())
    return (f"nn.{kind.__name__}(", *lua.joined(sizes), lua.Options(options, bool(sizes)), ")")
