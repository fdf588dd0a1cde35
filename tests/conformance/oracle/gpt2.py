"""Compares examples/gpt2.lua with the transformers library on a published GPT-2: logits, then fine-tuning.

usage: gpt2.py MODEL_FOLDER [NNC_FLAG...]
Needs torch, transformers and build/nnc. The folder is a copy of huggingface.co/distilbert/distilgpt2.
"""
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, GPT2LMHeadModel

ROOT = Path(__file__).resolve().parents[3]
ROWS, STEPS, UPDATES = 2, 32, 2


def nnc(command, *flags):
    subprocess.run([ROOT / "build/nnc", command, ROOT / "examples/gpt2.lua", *flags, *sys.argv[2:]], check=True)


def fine_tune(model, tokens, following):
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
    for _ in range(UPDATES):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(tokens).logits.flatten(0, 1), following.flatten())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        yield loss.item()


def main(folder, out):
    text = Path("/usr/share/common-licenses/Apache-2.0").read_text()[:2000]
    ids = torch.tensor(AutoTokenizer.from_pretrained(folder).encode(" ".join(text.split())))
    tokens, following = (ids[first:first + ROWS * STEPS].view(ROWS, STEPS).clone() for first in (0, 1))
    save_file({"tokens": tokens, "following": following}, out / "data.safetensors")
    given = ["--weights", folder / "model.safetensors", "--data", out / "data.safetensors"]
    nnc("predict", *given, "--out", out / "logits.safetensors")
    nnc("train", *given, "--steps", str(UPDATES), "--out", out / "tuned.safetensors", "--log", out / "log.jsonl")
    events = map(json.loads, (out / "log.jsonl").read_text().splitlines())
    losses = [event["loss"] for event in events if event["event"] == "step"]

    model = GPT2LMHeadModel.from_pretrained(folder).eval()
    difference = (model(tokens).logits - load_file(out / "logits.safetensors")["logits"]).abs().max().item()
    expected = list(fine_tune(model, tokens, following))
    print(f"largest difference in the logits: {difference:.2g}\nlosses: {losses}\nPyTorch's: {expected}")
    return difference < 1e-3 and torch.allclose(torch.tensor(losses), torch.tensor(expected), atol=1e-3)


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(not main(Path(sys.argv[1]), Path(scratch)))
