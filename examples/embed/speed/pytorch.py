"""Times an eager PyTorch forward pass, for `embed_speed`, which sends the job as JSON.

It answers with each case's embeddings in f32, and its times in microseconds.
"""

import json
import sys
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file

print("ready", flush=True)
job = json.load(sys.stdin)
device = job["device"]
config = json.loads(Path(job["model"], "config.json").read_text())
stored = load_file(Path(job["model"], "model.safetensors"))


def network(dtype):
    """BERT in plain calls, which costs the host less than any library's modules do."""
    weights = {name: it.to(device, dtype) for name, it in stored.items()}
    width, heads = config["hidden_size"], config["num_attention_heads"]
    norm = lambda x, module: F.layer_norm(x, (width,), *module, config["layer_norm_eps"])
    module = lambda name: (weights[f"{name}.weight"], weights[f"{name}.bias"])
    table = lambda name: weights[f"embeddings.{name}_embeddings.weight"]
    words, positions = table("word"), table("position") + table("token_type")[0]
    first_norm = module("embeddings.LayerNorm")
    names = ["attention.self.query", "attention.self.key", "attention.self.value"]
    names += ["attention.output.dense", "attention.output.LayerNorm"]
    names += ["intermediate.dense", "output.dense", "output.LayerNorm"]
    layers = [
        [module(f"encoder.layer.{layer}.{name}") for name in names]
        for layer in range(config["num_hidden_layers"])
    ]

    def forward(ids, mask):
        ids, mask = ids.to(device), mask.to(device)
        texts, tokens = ids.shape
        shown = mask[:, None, None, :]
        x = norm(F.embedding(ids, words) + positions[:tokens], first_norm)
        for *qkv, merge, attention_norm, widen, narrow, output_norm in layers:
            qkv = [F.linear(x, *it).view(texts, tokens, heads, -1).transpose(1, 2) for it in qkv]
            mixed = F.scaled_dot_product_attention(*qkv, attn_mask=shown)
            x = norm(x + F.linear(mixed.transpose(1, 2).flatten(2), *merge), attention_norm)
            x = norm(x + F.linear(F.gelu(F.linear(x, *widen)), *narrow), output_norm)
        return F.normalize((x * mask[..., None]).sum(1, dtype=torch.float32)).cpu()

    return forward


def samples(run):
    run()
    start = time.perf_counter()
    while time.perf_counter() - start < job["warm_up"]:
        run()
    times = []
    for _ in range(job["samples"]):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e6)
    return times


answers = []
with torch.inference_mode():
    networks = {"f32": network(torch.float32), "f16": network(torch.float16)}
    for texts in job["cases"]:
        ids = torch.tensor(texts)
        mask = torch.ones_like(ids, dtype=torch.bool)
        answer = {name: samples(lambda: it(ids, mask)) for name, it in networks.items()}
        answers.append(answer | {"embeddings": networks["f32"](ids, mask).flatten().tolist()})
json.dump({"version": torch.__version__, "cases": answers}, sys.stdout)
