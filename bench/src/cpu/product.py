"""Prints NumPy's version, and its median seconds for 1×K by N×Kᵀ in f32: product.py N K"""

import statistics
import sys
import time
import timeit

import numpy as np

n, k = map(int, sys.argv[1:])
random = np.random.default_rng(0)
x, weight = (random.random(shape, np.float32) - 0.5 for shape in [(1, k), (n, k)])
if not np.allclose(x @ weight.T, x.astype(np.float64) @ weight.T.astype(np.float64), atol=1e-3):
    sys.exit("NumPy gave wrong values")

start = time.monotonic()
while time.monotonic() - start < 0.2:
    x @ weight.T
print(np.__version__, statistics.median(timeit.repeat(lambda: x @ weight.T, repeat=15, number=10)) / 10)
