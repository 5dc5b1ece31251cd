"""PyTorch's side of `generate_speed`, which puts seeded.py before this and sends the job as JSON.

It answers with its times in seconds, and with its logits in f32 for the tokens that wgweave chose.
"""

import json
import sys
import time
from types import SimpleNamespace

import torch
import torch.nn.functional as F

if torch.cuda.is_available():
    torch.zeros(1, device="cuda")  # CUDA starts while the other sides get ready.
print("ready", flush=True)
job = json.load(sys.stdin, object_hook=lambda it: SimpleNamespace(**it))
device, heads, key_heads, size = job.device, job.heads, job.key_heads, job.head_size
torch.set_grad_enabled(False)
slots = torch.arange(job.context, device=device)
prompt = torch.tensor(job.prompt, device=device)


def network(dtype):
    """Llama in plain calls, with fused QKV and gate-up products and a cache of a fixed size."""
    weights = {name: seeded(name, shape, device).to(dtype) for name, shape in job.tensors}
    embeddings, last_norm = weights["model.embed_tokens.weight"], weights["model.norm.weight"]
    norm = lambda x, weight: F.rms_norm(x, weight.shape, weight, job.epsilon)

    def layer(index):
        take = lambda *names: torch.cat([weights.pop(f"model.layers.{index}.{it}.weight") for it in names])
        qkv = take("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
        attention = take("input_layernorm"), qkv, take("self_attn.o_proj").t()
        gate_up = take("mlp.gate_proj", "mlp.up_proj")
        feed = take("post_attention_layernorm"), gate_up, take("mlp.down_proj").t()
        cache = torch.zeros(2, 1, key_heads, job.context, size, device=device, dtype=dtype)
        return *attention, *feed, *cache

    layers = [layer(index) for index in range(job.layers)]
    angles = slots[:, None, None] * torch.tensor(job.frequencies, device=device, dtype=torch.float64)
    cosines = torch.cat([angles.cos(), angles.cos()], -1).to(dtype)
    sines = torch.cat([-angles.sin(), angles.sin()], -1).to(dtype)

    def forward(ids, where, kept=1):
        """A prompt from the start, or one token anywhere. It gives the last `kept` rows of logits."""
        tokens, x = len(ids), F.embedding(ids, embeddings)
        cos, sin = cosines.index_select(0, where), sines.index_select(0, where)
        if tokens == 1:
            mask = x.new_zeros(1, 1, 1, job.context).masked_fill_(slots > where, -torch.inf)
        for attention_norm, qkv, merge, feed_norm, gate_up, down, keys, values in layers:
            qkv = F.linear(norm(x, attention_norm), qkv).view(tokens, -1, size)
            qk, v = qkv[:, : heads + key_heads], qkv[:, heads + key_heads :]
            qk = torch.addcmul(qk * cos, qk.roll(size // 2, -1), sin)
            q, k, v = (it.transpose(0, 1)[None] for it in (qk[:, :heads], qk[:, heads:], v))
            keys.index_copy_(2, where, k)
            values.index_copy_(2, where, v)
            if tokens == 1:  # The queries of a group stand as that many tokens, so no key is repeated.
                q = q.reshape(1, key_heads, -1, size)
                mixed = F.scaled_dot_product_attention(q, keys, values, attn_mask=mask)
            else:
                mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
                mixed = mixed.transpose(1, 2)
            x = torch.addmm(x, mixed.reshape(tokens, -1), merge)
            gate, up = F.linear(norm(x, feed_norm), gate_up).chunk(2, -1)
            x = torch.addmm(x, F.silu(gate) * up, down)
        return F.linear(norm(x[-kept:], last_norm), embeddings)

    return forward


def as_graph(work):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def measure(forward):
    """The timings, and the tokens that each way of running chose."""
    position, token = (torch.zeros(1, dtype=torch.long, device=device) for _ in range(2))

    def prefill():
        token.copy_(forward(prompt, slots[: len(prompt)]).argmax(-1))
        position.fill_(len(prompt))

    def step():
        token.copy_(forward(token, position).argmax(-1))
        position.add_(1)

    def timed(work, times):
        start, tokens = time.perf_counter(), []
        for _ in range(times):
            work()
            tokens.append(token.item())
        return time.perf_counter() - start, tokens

    sides, timings, chosen = {"pytorch_eager": (prefill, step)}, [], []
    if device == "cuda":
        sides["pytorch_graph"] = as_graph(prefill), as_graph(step)
    for side, (run_prefill, run_step) in sides.items():
        prefills = [timed(run_prefill, 1)[0] for _ in range(3 + 3 * job.samples)][3:]
        decodes = []
        for steps in [min(job.steps, 8)] + job.samples * [job.steps]:
            (_, first), (seconds, rest) = timed(run_prefill, 1), timed(run_step, steps)
            decodes.append(seconds)
        timings += [("prefill", side, prefills), ("decode", side, decodes[1:])]
        chosen.append(first + rest)
    return timings, chosen


def follow(forward, tokens):
    """The first and last logits on the way through `tokens`, and the most that a token's logit is
    below the best one, in standard deviations."""
    tokens = torch.tensor(tokens, device=device)
    ids = torch.cat([prompt, tokens[:-1]])
    logits = forward(ids, slots[: len(ids)], len(tokens))
    shortfalls = (logits.amax(-1) - logits.gather(-1, tokens[:, None])[:, 0]) / logits.std(-1)
    return {"logits": logits[[0, -1], : job.compared].tolist(), "shortfall": shortfalls.max().item()}


timings, chosen = measure(network(torch.float16 if device == "cuda" else torch.float32))
exact = network(torch.float32)
assert all(follow(exact, it)["shortfall"] < 0.1 for it in chosen), "the timed code chose wrong tokens"
expected = [follow(exact, run.tokens) for run in job.runs]
json.dump({"version": torch.__version__, "timings": timings, "expected": expected}, sys.stdout)
