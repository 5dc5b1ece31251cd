"""The work in PyTorch. Prints one line for each case: work, way and samples, between tabs."""

import sys
import time

import torch

(TINY, DEMO_LEN, DEMO_ADDITIONS, LAUNCHES, ROUND_TRIPS, LARGE_LEN, LARGE_ADDITIONS, SAMPLES,
 WARM_UP_MS) = map(int, sys.argv[1:10])
WANTED = sys.argv[10:]


def on_host(length, seed):
    return (torch.arange(length) * 7919 % 1009 + seed).float()


def measure(work, way, run):
    def sample():
        start = time.perf_counter()
        outputs = run()
        torch.cuda.synchronize()
        elapsed = time.perf_counter() - start
        del outputs
        return elapsed

    sample()
    if work not in WANTED:
        return
    end = time.perf_counter() + WARM_UP_MS / 1000
    while time.perf_counter() < end:
        sample()
    print(work, way, *(sample() for _ in range(SAMPLES)), sep="\t")


def verify(way, found, factor, offset):
    if not torch.equal(found.cpu(), on_host(len(found), 0) * factor + offset):
        sys.exit(f"{way} gave wrong values")


def demo():
    a, b = on_host(DEMO_LEN, 0).cuda(), on_host(DEMO_LEN, 0).cuda()

    def waiting():
        sums = []
        for _ in range(DEMO_ADDITIONS):
            sums.append(a + b)
            torch.cuda.synchronize()
        return sums

    def flowing():
        return [a + b for _ in range(DEMO_ADDITIONS)]

    for seed, way, run in [(1, "PyTorch, waiting for each", waiting), (2, "PyTorch, no syncs", flowing)]:
        measure("Demo", way, run)
        b.copy_(on_host(DEMO_LEN, seed))
        for total in run():
            verify(way, total, 2, seed)


def in_place():
    x = on_host(TINY, 0).cuda()

    def eager():
        for _ in range(LAUNCHES):
            x.add_(1.0)
        return x

    eager()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        eager()

    def replay():
        graph.replay()
        return x

    def round_trips():
        for _ in range(ROUND_TRIPS):
            values = x.add_(1.0).cpu()
        return values

    for work, way, run, count in [
        ("Launches", "PyTorch, eager", eager, LAUNCHES),
        ("Launches", "PyTorch, CUDA graph", replay, LAUNCHES),
        ("RoundTrip", "PyTorch", round_trips, ROUND_TRIPS),
    ]:
        measure(work, way, run)
        x.copy_(on_host(TINY, 0))
        verify(way, run(), 1, count)


def varied():
    first, second = on_host(TINY, 0).cuda(), torch.zeros(TINY).cuda()

    def run():
        source, result = first, second
        for launch in range(LAUNCHES):
            torch.add(source, launch % 7, out=result)
            source, result = result, source
        return source

    measure("Varied", "PyTorch, eager", run)
    first.copy_(on_host(TINY, 0))
    verify("PyTorch, eager", run(), 1, sum(launch % 7 for launch in range(LAUNCHES)))


def large_add():
    a, b = on_host(LARGE_LEN, 0).cuda(), on_host(LARGE_LEN, 1).cuda()
    total = torch.zeros_like(a)
    measure("LargeAdd", "PyTorch", lambda: [torch.add(a, b, out=total) for _ in range(LARGE_ADDITIONS)])
    verify("PyTorch", total, 2, 1)


def transfers():
    tensor = torch.zeros(LARGE_LEN).cuda()
    for way, place in [("PyTorch, pageable", lambda x: x), ("PyTorch, pinned", lambda x: x.pin_memory())]:
        host = place(on_host(LARGE_LEN, 1))
        measure("Upload", way, lambda: tensor.copy_(host))
        tensor += 1
        measure("Download", way, lambda: host.copy_(tensor))
        verify(way, host, 1, 2)
    measure("DownloadNew", "PyTorch, pageable", tensor.cpu)


print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
demo()
in_place()
varied()
large_add()
transfers()
