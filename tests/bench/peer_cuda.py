"""Seconds per training step in PyTorch with CUDA graphs, and in the step's matrix products alone in cuBLAS.

All arithmetic is f32, with TF32 off. Prints a JSON line for each workload. usage: peer_cuda.py WORKLOAD...
"""
import json
import statistics
import sys
import time

import torch
from torch import nn

from peer_torch import workload

ROUNDS, ROUND_SECONDS, BATCHES, WARM_STEPS = 7, 0.03, 16, 3


def seconds_each(step):
    def timed(count):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for i in range(count):
            step(i)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    timed(WARM_STEPS)
    count = max(BATCHES, int(ROUND_SECONDS / timed(BATCHES)))
    return statistics.median(timed(count) for _ in range(ROUNDS))


def captured(work):
    """Returns a graph of `work()`, and what that returned."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_STEPS):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph, result


def time_steps(net, loss, optimizer, draw):
    for group in optimizer.param_groups:
        group["capturable"] = True
    batches = [[t.pin_memory() for t in draw()] for _ in range(BATCHES)]
    fields = [t.cuda() for t in batches[0]]

    def train():
        optimizer.zero_grad()
        value = loss(net, *fields)
        value.backward()
        optimizer.step()
        return value.detach()

    graph, value = captured(train)

    def queued(i):
        for field, batch in zip(fields, batches[i % BATCHES]):
            field.copy_(batch, non_blocking=True)
        graph.replay()

    def awaited(i):
        queued(i)
        value.item()

    return {"step_s": seconds_each(awaited), "queued_step_s": seconds_each(queued),
            "graph_s": seconds_each(lambda _: graph.replay())}


def time_products(layers, rows):
    """Each layer's forward product and weight gradient, and the input gradient of all but the first."""
    pairs = []
    for layer in layers:
        weight = layer.weight.detach()
        x, dy = (torch.rand(rows, size, device="cuda") for size in (layer.in_features, layer.out_features))
        pairs += [(x, weight.T), (dy.T, x)] + [(dy, weight)] * (layer is not layers[0])
    graph, _ = captured(lambda: [a @ b for a, b in pairs])
    return {"products_s": seconds_each(lambda _: graph.replay())}


def main(names):
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    for name in names:
        net, loss, make_optimizer, draw = workload(name)
        net.cuda()
        result = time_steps(net, loss, make_optimizer(list(net.parameters())), draw)
        weighted = [layer for layer in net.children() if list(layer.parameters())]
        if all(isinstance(layer, nn.Linear) for layer in weighted):
            result |= time_products(weighted, len(draw()[0]))
        print(json.dumps({"workload": name, "version": torch.__version__, **result}), flush=True)


main(sys.argv[1:])
