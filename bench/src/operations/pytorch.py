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
torch.backends.cudnn.allow_tf32 = False
torch.manual_seed(1)


def size(full):
    return 32 + full % 32 if IS_SMOKE and full > 64 else full


def floats(*shape):
    return torch.rand(*shape, device="cuda") * 2 - 1


def wants(work):
    return not WANTED or work.startswith(tuple(WANTED))


def case(work, run, reference, slack=1e-5, epsilon=1e-5, way="PyTorch"):
    if not wants(work):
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
    print(work, way, *times, sep="\t", flush=True)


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


def taped(work, loss, inputs, slack, way="PyTorch"):
    """Times the gradients of a loss, and counts their memory with that of the inputs."""
    def gradients(inputs):
        inputs = [it.detach().requires_grad_() for it in inputs]
        return torch.autograd.grad(loss(*inputs), inputs)

    if wants(work):
        case(work, lambda: gradients(inputs), lambda: gradients([it.double() for it in inputs]), slack, 1e-3, way)
        torch.cuda.reset_peak_memory_stats()
        others = torch.cuda.memory_allocated() - sum(it.nbytes for it in inputs)
        gradients(inputs)
        print(work, way, f"{torch.cuda.max_memory_allocated() - others} bytes", sep="\t", flush=True)


def options():
    # The built-in distribution is one kernel, and so is faster and smaller than the polynomial.
    cdf = torch.special.ndtr

    def total(x, y):
        t = torch.arange(1, 33, device="cuda", dtype=x.dtype)[:, None] * 0.1
        s, k, spread = x * 20 + 10, y * 20 + 10, 0.3 * t.sqrt()
        d = ((s / (k + t)).log() + 0.065 * t) / spread
        return (s * cdf(d) - k * (-0.02 * t).exp() * cdf(d - spread)).sum()

    taped("gradient of options", total, [floats(size(1 << 20)).abs() for _ in range(2)], 0.05)


def wave():
    def by_slices(now):
        return now[1:-1, :-2] + now[1:-1, 2:] + now[:-2, 1:-1] + now[2:, 1:-1] - 4 * now[1:-1, 1:-1]

    weights = torch.tensor([[[[0.0, 1, 0], [1, -4, 1], [0, 1, 0]]]], device="cuda")

    def energy(start, speed, curvature):
        before, now, speed = start, start, speed[1:-1, 1:-1]
        for _ in range(200):
            inner = torch.addcmul(2 * now[1:-1, 1:-1] - before[1:-1, 1:-1], speed, curvature(now))
            before, now = now, F.pad(inner, (1, 1, 1, 1))
        return now.square().mean()

    inputs = [floats(size(1024), size(1024)), 0.2 + 0.1 * floats(size(1024), size(1024))]
    ways = {"PyTorch": by_slices, "PyTorch, conv2d": lambda now: F.conv2d(now[None], weights.to(now.dtype))[0]}
    for way, curvature in ways.items():
        taped("gradient of wave", lambda *it: energy(*it, curvature), inputs, 0.1 / inputs[0].numel(), way)


def training_step():
    tokens, width = size(128), size(256)
    x, target = floats(8, tokens, width), floats(8, tokens, width)
    weights = [floats(width) for _ in range(4)]
    for outputs, inputs in [(3, 1), (1, 1), (4, 1), (1, 4)]:
        weights += [floats(outputs * width, inputs * width) / (inputs * width) ** 0.5, floats(outputs * width)]

    def gradients(x, target, w):
        packed = F.linear(F.layer_norm(x, [width], w[0], w[1]), w[4], w[5])
        query, key, value = packed.view(8, tokens, 3, 4, -1).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + F.linear(mixed.transpose(1, 2).flatten(2), w[6], w[7])
        x = x + F.linear(F.gelu(F.linear(F.layer_norm(x, [width], w[2], w[3]), w[8], w[9])), w[10], w[11])
        return torch.autograd.grad(F.mse_loss(x, target), w)

    def step():
        found = gradients(x, target, weights)
        with torch.no_grad():
            torch._foreach_add_(weights, found, alpha=-1e-3)
        step.last = found
        return found

    def before_the_last_step():
        wide = [(it.double() + 1e-3 * change).detach().requires_grad_() for it, change in zip(weights, step.last)]
        return gradients(x.double(), target.double(), wide)

    weights = [it.requires_grad_() for it in weights]
    case("training step", step, before_the_last_step, 1e-5, 1e-3)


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
options()
wave()
training_step()
