"""Writes reference.json: logits and greedy tokens from `transformers`, in f32.

They are of SmolLM2-135M-Instruct, and of tiny models with seeded weights. Needs torch and transformers.
"""

import json
import sys
from pathlib import Path

import torch
import transformers

sys.path.append(str(Path(__file__).parent.parent / "speed"))
from seeded import seeded

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
PROMPT = "What is a crème brûlée?"

TINY = {
    "model_type": "llama",
    "vocab_size": 259,
    "max_position_embeddings": 600,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
LINEAR = {"rope_type": "linear", "factor": 4.0, "rope_theta": 100.0}
# Each has the tokens of its prompt, and what its config adds.
CASES = {
    "grouped": (11, {"num_key_value_heads": 2, "tie_word_embeddings": True, "rms_norm_eps": 1e-5, "rope_theta": 1e5}),
    "defaults": (1, {}),
    "llama3": (11, {"num_key_value_heads": 1, "head_dim": 24, "rope_theta": 500.0, "rope_scaling": {"rope_type": "llama3"} | LLAMA3}),
    "linear": (11, {"rope_scaling": {"type": "linear", "factor": 2.0}}),
    "mistral": (11, {"model_type": "mistral", "num_key_value_heads": 2, "sliding_window": 16, "rope_parameters": LINEAR}),
    "long": (530, {"num_key_value_heads": 2, "tie_word_embeddings": True}),
}


@torch.inference_mode()
def greedy(model, prompt, steps, stride):
    """The tokens, and every `stride`th logit from which the first and the last were chosen."""
    tokens, logits = [], []
    for _ in range(steps):
        logits.append(model(torch.tensor([prompt + tokens])).logits[0, -1])
        best = logits[-1].topk(2)
        assert best.values[0] - best.values[1] > 2e-3, "rounding could choose another token"
        tokens.append(best.indices[0].item())
    kept = [[round(it, 5) for it in logits[at][::stride].tolist()] for at in (0, -1)]
    return {"tokens": tokens, "stride": stride, "logits": kept}


def tiny(length, added):
    config = TINY | added
    # `transformers` changes the objects that it is given.
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**json.loads(json.dumps(config))))
    for name, weight in model.named_parameters():
        weight.data.copy_(seeded(name, weight.shape))
    prompt = [97 + (at * at + 7) % 26 for at in range(length)]
    return {"config": config, "prompt": bytes(prompt).decode()} | greedy(model.eval(), prompt, 5, 7)


def published():
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    messages = [{"role": "user", "content": PROMPT}]
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True).input_ids
    case = greedy(model, ids, 8, 193)
    return {"prompt": PROMPT, "ids": ids, "answer": tokenizer.decode(case["tokens"])} | case


cases = {name: tiny(*case) for name, case in CASES.items()} | {"published": published()}
lines = ",\n".join(f'"{name}":{json.dumps(it, ensure_ascii=False, separators=(",", ":"))}' for name, it in cases.items())
made_with = f"torch {torch.__version__}, transformers {transformers.__version__}"
contents = f'{{"version":1,"made_with":"{made_with}","cases":{{\n{lines}\n}}}}\n'
Path(__file__).with_name("reference.json").write_text(contents, encoding="utf-8")
