"""The work in PyTorch, as a contender of harness.rs. References are its own f64."""

import sys
import time

import torch
import torch.nn.functional as F

IS_SMOKE, WANTED = sys.argv[1] == "smoke", sys.argv[2:]
PRODUCTS = [(4096, 4096, 4096, False), (1000, 1000, 1000, False), (4097, 4097, 4097, False),
            (1, 4096, 4096, False), (1, 4096, 4096, True), (32, 384, 1536, True),
            (32, 1536, 384, True), (8192, 384, 1536, True), (8192, 1536, 384, True)]
torch.backends.cuda.matmul.allow_tf32 = False
torch.manual_seed(1)


def size(full):
    return 32 + full % 32 if IS_SMOKE and full > 64 else full


def floats(*shape):
    return torch.rand(*shape, device="cuda") * 2 - 1


def case(work, run, reference, slack=1e-5, epsilon=1e-5):
    if WANTED and not work.startswith(tuple(WANTED)):
        return

    def sample(repeats):
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    least, samples = (0, 1) if IS_SMOKE else (0.01, 15)
    repeats = 1
    sample(1)
    while sample(repeats) < least:
        repeats *= 2
    times = [sample(repeats) / repeats for _ in range(samples)]
    torch.testing.assert_close(run(), reference(), atol=slack, rtol=epsilon, check_dtype=False, check_device=False)
    print(work, "PyTorch", *times, sep="\t", flush=True)


def launches():
    x, count = torch.zeros(256, device="cuda"), 0

    def launch():
        nonlocal count
        count += 1
        return x.add_(1.0)

    case("tiny launch", launch, lambda: torch.full([256], count), 0, 0)
    case("round trip", lambda: launch().cpu(), lambda: torch.full([256], count), 0, 0)
    a, b = floats(size(1_000_000)), floats(size(1_000_000))
    case("demo", lambda: waited([a + b for _ in range(20)]), lambda: [a.double() + b] * 20)


def waited(outputs):
    torch.cuda.synchronize()
    return outputs


def transfers():
    x = floats(size(64 << 20))
    host, kept = x.cpu(), torch.zeros(len(x))
    case("upload", lambda: waited(host.cuda()), lambda: x, 0, 0)
    case("download", lambda: kept.copy_(x), lambda: host, 0, 0)


def streams(suffix, length):
    x, y = floats(size(length)), floats(size(length))
    case("add" + suffix, lambda: x + y, lambda: x.double() + y)
    case("sum" + suffix, x.sum, lambda: x.double().sum(), 0.1)

    def chain(x, y):
        return (x * y + 2).abs().sqrt() * 0.5

    case("chain" + suffix, lambda: chain(x, y), lambda: chain(x.double(), y))
    prediction = x.clone().requires_grad_()

    def mse():
        loss = F.mse_loss(prediction, y)
        return loss, torch.autograd.grad(loss, prediction)[0]

    case("mse" + suffix, mse, lambda: (((x.double() - y) ** 2).mean(), 2 * (x.double() - y) / len(x)), 0)
    whole = (x * 128).int()
    case("scan" + suffix, lambda: whole.cumsum(0, dtype=torch.int32), lambda: whole.double().cumsum(0), 0, 1e-7)


def rows(suffix, length):
    x, weight, bias = floats(size(16384), size(length)), floats(size(length)), floats(size(length))
    case("softmax" + suffix, lambda: x.softmax(-1), lambda: x.double().softmax(-1), 0)
    case("layer norm" + suffix, lambda: F.layer_norm(x, weight.shape, weight, bias),
         lambda: F.layer_norm(x.double(), weight.shape, weight.double(), bias.double()))
    case("column sums" + suffix, lambda: x.sum(0), lambda: x.double().sum(0), 1e-3)
    case("transpose" + suffix, lambda: x.T.contiguous(), lambda: x.T, 0, 0)


def sort():
    # PyTorch sorts no u32, and the values that it moves are the keys' positions.
    keys = torch.randint(-2**31, 2**31 - 1, [size(16 << 20)], dtype=torch.int32, device="cuda")
    case("sort", lambda: tuple(keys.sort(stable=True)), lambda: tuple(keys.double().sort(stable=True)), 0, 1e-7)


def products():
    for m, k, n, is_transposed in PRODUCTS:
        for name, dtype, slack in [("f32", torch.float32, 1e-3), ("f16", torch.float16, 0.1)]:
            a = floats(size(m), size(k)).to(dtype)
            b = (floats(size(n), size(k)).T if is_transposed else floats(size(k), size(n))).to(dtype)
            case(f"matmul {name} {m}×{k}×{n}{'ᵀ' * is_transposed}", lambda: a @ b, lambda: a.double() @ b.double(), slack)


def attention(batch, tokens):
    query, key, value = floats(batch, size(tokens), 3, 12, 32).permute(2, 0, 3, 1, 4)
    mask = torch.zeros(batch, 1, 1, size(tokens), device="cuda")
    mask[..., -1] = -torch.inf
    case(f"attention {batch}×{tokens}", lambda: F.scaled_dot_product_attention(query, key, value, mask),
         lambda: (query.double() @ key.double().mT / 32 ** 0.5 + mask).softmax(-1) @ value.double())


torch.zeros(1, device="cuda")
print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}", flush=True)
sys.stdin.read()
launches()
transfers()
streams("", 64 << 20)
streams(", odd length", (64 << 20) + 1)
rows("", 4096)
rows(", odd rows", 4097)
sort()
products()
attention(1, 32)
attention(64, 128)
