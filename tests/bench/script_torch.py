"""Seconds per training step of any model script in PyTorch. Images are channels last, and the optimizer is fused.

usage: PYTHONPATH=tests/conformance/oracle script_torch.py SCRIPT.lua eager|compile [THREADS] [cpu|cuda]
"""
import sys

import torch
from oracle import OPTIMIZERS
from recording import OPS, record
from timing import report
from torch import nn


def apply(module, _, x, *state):
    if isinstance(module, nn.LSTM):
        output, (h, c) = module(x, state or None)
        return output, h, c
    return module(x, *state)


def place(t, device):
    images = isinstance(t, (nn.Conv2d, nn.ConvTranspose2d)) or (isinstance(t, torch.Tensor) and t.dim() == 4)
    if isinstance(t, nn.Parameter):
        t.data = t.data.to(device)
        return t
    return t.to(device, memory_format=torch.channels_last) if images else t.to(device)


def as_function(recording, objects):
    lines = [f"def loss({', '.join(map(repr, recording.inputs))}):"]
    for k, (results, name, args) in enumerate(recording.steps):
        lines.append(f"    {', '.join(map(repr, results))}{',' * (k in recording.several)} = OPS[{name!r}]{args!r}")
    scope = {"OPS": {**OPS, "apply": apply}, "inf": float("inf"), **{f"v{k}": o for k, o in enumerate(objects)}}
    exec("\n".join([*lines, f"    return {recording.loss!r}"]), scope)  # noqa: S102 - torch.compile needs a function
    return scope["loss"]


def main(script: str, mode: str, threads: str = "2", device: str = "cpu") -> None:
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    recording = record(script)
    torch.set_default_device(device)
    objects = [place(o, device) for o in recording.objects]
    loss = as_function(recording, objects)
    if mode == "compile":
        loss = torch.compile(loss, mode="reduce-overhead" if device == "cuda" else None)
    leaves = [objects[k] for k in recording.leaves]
    found = [p for leaf in leaves for p in (leaf.parameters() if isinstance(leaf, nn.Module) else [leaf])]
    parameters = list(dict.fromkeys(p for p in found if p.requires_grad))
    options = dict(recording.options)
    clip = options.pop("clip_norm", None)
    fused = {"fused": True} if recording.optimizer in ("sgd", "adam", "adamw") else {}
    optimizer = getattr(torch.optim, OPTIMIZERS[recording.optimizer])(parameters, **options, **fused)
    by_inputs = any(name == "grad" for _, name, _ in recording.steps)
    batches = [[place(t, device).requires_grad_(by_inputs and t.is_floating_point()) for t in recording.draw()]
               for _ in range(16)]

    def run(steps):
        for i in range(steps):
            optimizer.zero_grad()
            value = loss(*batches[i % len(batches)])
            value.backward(inputs=parameters)
            if clip:
                nn.utils.clip_grad_norm_(parameters, clip)
            optimizer.step()
        return value.item()

    report(run, peer=f"torch-{mode}", version=torch.__version__, workload=script)


main(*sys.argv[1:])
