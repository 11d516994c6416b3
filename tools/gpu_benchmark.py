"""Times the opencl executor beside cuBLAS and PyTorch on an NVIDIA GPU, and prints Markdown.

Needs PyTorch with CUDA, and torchvision. Exits with 1 if an output differs from the CPU's.

    cargo build --release --example gpu_cases
    python tools/gpu_benchmark.py target/release/examples/gpu_cases MODELS/resnet18_int8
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

RUNS = 25
# These sizes are those of gpu_cases.rs.
MATRIX = 4096
COPIED_BYTES = 256 << 20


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


def matmul_ms(dtype: str) -> float:
    shape = (MATRIX, MATRIX)
    if dtype == "fp32":
        a, b = (torch.rand(shape, device="cuda") * 2 - 1 for _ in range(2))
        return device_ms(lambda: a @ b)
    a, b = (torch.randint(-128, 128, shape, dtype=torch.int8, device="cuda") for _ in range(2))
    # cuBLAS gets B in the layout that suits it. Ours is row-major, and pays for the transposition.
    return device_ms(lambda: torch._int_mm(a, b.t()))


def copy_bytes_per_ms() -> float:
    source = torch.rand(COPIED_BYTES // 4, device="cuda")
    target = torch.empty_like(source)
    return 2 * COPIED_BYTES / device_ms(lambda: target.copy_(source))


def resnet_ms(batch: int) -> float:
    """ResNet-18 in fp32, from the host's memory and back."""
    model, images = torchvision.models.resnet18().cuda().eval(), torch.rand(batch, 3, 224, 224)
    times = []
    with torch.inference_mode():
        for _ in range(RUNS):
            start = time.perf_counter()
            model(images.cuda()).cpu()
            times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def figures(case: dict[str, Any], copy_rate: float) -> tuple[str, str, float]:
    """Our rate, the peer's, and the first as a share of the second."""
    name, ms = case["case"], case["ms"]
    last_word = name.split()[-1]
    if name.startswith("MATMUL"):
        ours, peer = (2 * MATRIX**3 / t / 1e9 for t in (ms, matmul_ms(last_word)))
        return f"{ours:.1f} Top/s", f"cuBLAS {peer:.1f} Top/s", ours / peer
    if name.startswith("resnet"):
        ours, peer = (int(last_word) * 1e3 / t for t in (ms, resnet_ms(int(last_word))))
        return f"{ours:,.0f} images/s", f"PyTorch fp32 {peer:,.0f} images/s", ours / peer
    ours, peer = case["bytes"] / ms / 1e6, copy_rate / 1e6
    return f"{ours:,.0f} GB/s", f"copy {peer:,.0f} GB/s", ours / peer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gpu_cases", help="the built example")
    parser.add_argument("resnet", help="the folder of resnet18_int8")
    parser.add_argument("cases", nargs="*", help="only the cases with these texts in their names")
    args = parser.parse_args()

    output = subprocess.check_output([args.gpu_cases, args.resnet, *args.cases], text=True)
    cases = [json.loads(line) for line in output.splitlines()]
    if not cases:
        parser.error("no case has such a name")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    copy_rate = copy_bytes_per_ms()

    print(f"{cases[0]['device']}; PyTorch {torch.__version__} on {torch.cuda.get_device_name()}\n")
    print("| Case | ms | Rate | Beside it | Share |\n|---|--:|--:|--:|--:|")
    for case in cases:
        ours, peer, share = figures(case, copy_rate)
        print(f"| {case['case']} | {case['ms']:.3f} | {ours} | {peer} | {share:.0%} |")
    wrong = [case["case"] for case in cases if not case["same_bits"]]
    print(f"\nOutputs that differ from the cpu executor's: {', '.join(wrong) or 'none'}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
