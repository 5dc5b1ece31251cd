"""Runs the CUDA kernels and PyTorch's add for peer.rs. A request is a line of JSON, and so is a
reply; the bytes of an array follow either."""

import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

arrays, modules = {}, {}
torch.zeros(1, device="cuda")  # makes the context that the driver's functions use
driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def call(function, *arguments):
    if code := getattr(driver, function)(*arguments):
        sys.exit(f"{function} failed with CUDA error {code}")


def reply(message, data=b""):
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def compile(source, nvcc):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cu").write_text(source)
        for name, flags in ("nvcc", []), ("fast", ["--use_fast_math"]):
            subprocess.run([nvcc, "-O3", "-arch=native", "-cubin", *flags, "kernels.cu"],
                           cwd=folder, check=True, stdout=sys.stderr)
            modules[name] = ctypes.c_void_p()
            call("cuModuleLoadData", ctypes.byref(modules[name]), Path(folder, "kernels.cubin").read_bytes())
    reply(f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}")


def store(name, words):
    data = bytearray(sys.stdin.buffer.read(4 * words))
    arrays[name] = torch.frombuffer(data, dtype=torch.int32).cuda()
    reply(None)


def cuda_launch(module, kernel, groups, size, inputs, out):
    function, values = ctypes.c_void_p(), []
    call("cuModuleGetFunction", ctypes.byref(function), modules[module], kernel.encode())
    for given in [*inputs, out]:
        if isinstance(given, int):
            values.append(ctypes.c_uint32(given))
        else:
            values += [ctypes.c_void_p(given.data_ptr()), ctypes.c_uint32(len(given))]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    pointers.values = values  # keeps them alive
    return lambda: call("cuLaunchKernel", function, *groups, *size, 0, None, pointers, None)


def pytorch_launch(inputs, out):
    a = ctypes.c_float.from_buffer(ctypes.c_uint32(inputs[0])).value
    x, y = inputs[1].view(torch.float32), out.view(torch.float32)
    return lambda: y.add_(x, alpha=a)


def run(module, kernel, groups, size, inputs, words, samples, launches):
    inputs = [it if isinstance(it, int) else arrays[it[0]][:it[1]].clone() for it in inputs]
    out = torch.zeros(words, dtype=torch.int32, device="cuda")
    launch = pytorch_launch(inputs, out) if module == "pytorch" else cuda_launch(module, kernel, groups, size, inputs, out)
    launch()
    first, times = out.cpu(), []
    for _ in range(samples):
        start = time.perf_counter()
        for _ in range(launches):
            launch()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / launches)
    reply(statistics.median(times), ctypes.string_at(first.data_ptr(), 4 * words))


while line := sys.stdin.buffer.readline():
    request, arguments = json.loads(line)
    {"compile": compile, "store": store, "run": run}[request](**arguments)
