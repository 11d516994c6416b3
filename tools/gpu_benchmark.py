"""Times the opencl executor beside PyTorch at its best on an NVIDIA GPU, and prints Markdown.

Needs PyTorch with CUDA, and torchvision. Exits with 1 if an output differs from the CPU's.

    cargo build --release --example gpu_cases
    python tools/gpu_benchmark.py target/release/examples/gpu_cases MODELS
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch.fx.experimental.optimization import fuse

RUNS = 25
NETWORK_SECONDS = 0.5
# These sizes are those of gpu_cases.rs.
MATRIX = 4096
N = 8192
IMAGES = (128, 144, 56, 56)

LAYOUTS = (torch.channels_last, torch.contiguous_format)
NETWORKS = {"resnet18": "resnet18", "mobilenetv2": "mobilenet_v2"}


def device_ms(work: Callable[[], object]) -> float:
    """The median time on the device's clock, with the queue kept full so that launches are free."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(2 * RUNS)]
    for event in events:
        work()
        event.record()
    torch.cuda.synchronize()
    return float(
        statistics.median(map(torch.cuda.Event.elapsed_time, events[RUNS:], events[RUNS + 1 :]))
    )


def host_ms(work: Callable[[], object]) -> float:
    times = []
    end = time.perf_counter() + NETWORK_SECONDS
    while (start := time.perf_counter()) < end:
        work()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def random(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    if dtype.is_floating_point:
        return torch.rand(shape, dtype=dtype, device="cuda") * 2 - 1
    return torch.randint(-128, 128, shape, dtype=dtype, device="cuda")


def matmul_ms(dtype: torch.dtype) -> float:
    a, b = (random(dtype, MATRIX, MATRIX) for _ in range(2))
    if dtype == torch.int8:
        # cuBLAS gets B in the layout that suits it. Ours pays for the transposition.
        return device_ms(lambda: torch._int_mm(a, b.t()))
    return device_ms(lambda: a @ b)


def depthwise_ms(dtype: torch.dtype, layout: torch.memory_format) -> float:
    channels = IMAGES[1]
    images = random(dtype, *IMAGES).to(memory_format=layout)
    weight = random(dtype, channels, 1, 3, 3).to(memory_format=layout)
    # Ours adds a bias too, for which PyTorch would take a second pass.
    return device_ms(lambda: torch.conv2d(images, weight, padding=1, groups=channels))


def reduction_ms(name: str, dtype: torch.dtype) -> float:
    rows = random(dtype, N * 64, N // 64) if "short" in name else random(dtype, N, N)
    if name.startswith("REDUCE_SUM"):
        return device_ms(lambda: rows.sum(1, dtype=dtype))
    reduce = rows.argmax if name.startswith("ARGMAX") else rows.amax
    return device_ms(lambda: reduce(1))


def copy_ms(moved_bytes: int) -> float:
    """The time in which a copy reads and writes that many bytes in all."""
    source = random(torch.float32, N, N)
    target = torch.empty_like(source)
    return float(device_ms(lambda: target.copy_(source)) * moved_bytes / (2 * source.nbytes))


def network_ms(name: str, batch: int, dtype: torch.dtype, layout: torch.memory_format) -> float:
    """A CUDA graph with the batch norms folded, from an array in the host's memory and back."""
    model = fuse(torchvision.models.get_model(NETWORKS[name]).eval())
    model = model.to("cuda", dtype, memory_format=layout)
    images = torch.rand(batch, 3, 224, 224).to(dtype, memory_format=layout)
    on_device, graph = images.cuda(), torch.cuda.CUDAGraph()
    for _ in range(3):
        model(on_device)
    with torch.cuda.graph(graph):
        scores = model(on_device)

    def infer() -> None:
        on_device.copy_(images, non_blocking=True)
        graph.replay()
        scores.cpu()

    return host_ms(infer)


def peer(case: dict[str, Any]) -> tuple[str, float]:
    """What a case is compared with, and the time of that."""
    name = case["case"]
    # Where PyTorch has no kernel for int8, its users take fp16.
    label, dtype = ("fp16", torch.float16) if "int8" in name else ("fp32", torch.float32)
    if "int32" in name:
        label, dtype = "int32", torch.int32
    if name == "MATMUL int8":
        return "cuBLAS int8", matmul_ms(torch.int8)
    if name.startswith("MATMUL"):
        return f"cuBLAS {label}", matmul_ms(dtype)
    if " by " in name:
        matrix, vector = random(dtype, N, N), random(dtype, N)
        a, b = (vector, matrix) if name.startswith("vector") else (matrix, vector)
        return f"cuBLAS {label}", device_ms(lambda: a @ b)
    if name.startswith("DEPTHWISE"):
        return f"PyTorch {label}", min(depthwise_ms(dtype, layout) for layout in LAYOUTS)
    if name.startswith(("REDUCE", "ARGMAX")):
        return f"PyTorch {label}", reduction_ms(name, dtype)
    if "batch" in name:
        network, batch = name.split("_")[0], int(name.split()[-1])
        times = (network_ms(network, batch, dtype, layout) for layout in LAYOUTS)
        return f"CUDA graph {label}", min(times)
    return "A copy of as many bytes", copy_ms(case["bytes"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gpu_cases", help="the built example")
    parser.add_argument("models", help="the folder that has ResNet-18 and MobileNetV2")
    parser.add_argument("cases", nargs="*", help="only the cases with these texts in their names")
    args = parser.parse_args()

    output = subprocess.check_output([args.gpu_cases, args.models, *args.cases], text=True)
    cases = [json.loads(line) for line in output.splitlines()]
    if not cases:
        parser.error("no case has such a name")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)

    print(f"{cases[0]['device']}; PyTorch {torch.__version__} on {torch.cuda.get_device_name()}\n")
    print("| Case | ms | Baseline | Its ms | Share of its speed |\n|---|--:|---|--:|--:|")
    for case in cases:
        (label, peer_ms), ms = peer(case), case["ms"]
        print(f"| {case['case']} | {ms:.3f} | {label} | {peer_ms:.3f} | {peer_ms / ms:.0%} |")
    wrong = [case["case"] for case in cases if not case["same_bits"]]
    print(f"\nOutputs that differ from the cpu executor's: {', '.join(wrong) or 'none'}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
