"""The weights of src/seeded.rs."""

import math

import torch

FACTOR, WORD = 0x2C1B3C6D, 0xFFFFFFFF


def seeded(name, shape, device="cpu"):
    seed = 0
    for byte in name.encode():
        seed = (seed ^ byte) * FACTOR & WORD
    hashed = torch.arange(math.prod(shape), device=device) + seed & WORD
    for _ in range(3):
        hashed = (hashed ^ hashed >> 15) * FACTOR & WORD
    steps = (hashed >> 25).float().view(shape)
    if len(shape) == 1:
        return 0.5 + steps / 128
    return (steps - 63.5) / ((128 if "q_proj" in name else 32) << (shape[1].bit_length() - 1) // 2)
