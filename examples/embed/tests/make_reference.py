"""Writes reference.json: all-MiniLM-L6-v2's embeddings of a few texts, by PyTorch in f32.

Needs torch and transformers. Each text runs alone, so no padding is involved.
"""

import json
from pathlib import Path

import torch
import transformers

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
TEXTS = [
    "The cat is meowing beside its empty bowl.",
    "Yes",
    "She ordered a crème brûlée in 東京, for ¥1,200 🍮",
    "A barrier makes every invocation wait for the others.",
    # The last is longer than the model takes.
    " ".join(f"On day {day} the ferry left late." for day in range(1, 41)),
]

tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
model = transformers.AutoModel.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)


@torch.inference_mode()
def case(text):
    tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
    mean = model(**tokens).last_hidden_state[0].mean(0)
    return {
        "text": text,
        "tokens": len(tokenizer(text).input_ids),
        "ids": tokens.input_ids[0].tolist(),
        "embedding": [round(it, 7) for it in (mean / mean.norm()).tolist()],
    }


made_with = f"torch {torch.__version__}, transformers {transformers.__version__}"
cases = ",\n".join(json.dumps(case(it), ensure_ascii=False, separators=(",", ":")) for it in TEXTS)
contents = f'{{"version":1,"made_with":"{made_with}","cases":[\n{cases}\n]}}\n'
Path(__file__).with_name("reference.json").write_text(contents, encoding="utf-8")
