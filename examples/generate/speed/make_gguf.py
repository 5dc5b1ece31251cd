"""Writes llama.cpp's files for `generate_speed`, which sends the job as JSON.

They have the job's shapes. Only their speed is measured, so one random block is repeated.
"""

import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gguf
import numpy as np

print("ready", flush=True)
job = json.load(sys.stdin, object_hook=lambda it: SimpleNamespace(**it))
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, job.layers)
random = np.random.default_rng(0).uniform(-1, 1, 32 * 1021).astype(np.float32) / math.sqrt(job.width)


def write(format):
    path, kind = f"{job.folder}/{format.gguf}.gguf", gguf.GGMLQuantizationType[format.gguf]
    file = gguf.GGUFWriter(path, "llama")
    file.add_file_type(gguf.LlamaFileType[f"MOSTLY_{format.gguf}"])
    file.add_tokenizer_model("none")
    file.add_vocab_size(job.vocabulary)
    file.add_context_length(8192)
    file.add_embedding_length(job.width)
    file.add_feed_forward_length(job.inner_width)
    file.add_block_count(job.layers)
    file.add_head_count(job.heads)
    file.add_head_count_kv(job.key_heads)
    file.add_rope_dimension_count(job.head_size)
    file.add_layer_norm_rms_eps(job.epsilon)

    largest = max(math.prod(shape) for _, shape in job.tensors)
    pool = np.tile(gguf.quantize(random, kind).view(np.uint8), largest // len(random) + 1)
    for name, shape in job.tensors:
        name = names.get_name(name, try_suffixes=[".weight"])
        if len(shape) == 1:
            file.add_tensor(name, np.ones(shape, np.float32))
        else:
            stored = gguf.quant_shape_to_byte_shape(shape, kind)
            file.add_tensor(name, pool[: math.prod(stored)].reshape(stored), raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
    return path


json.dump(list(ThreadPoolExecutor().map(write, job.formats)), sys.stdout)
