"""Jobs in real frameworks, for check_watch.py to watch. The argument names one.

Each runs until the file "stop" appears in its folder, and some go wrong once "trouble" does.
"""

import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

Step = Callable[[], object]


def in_trouble() -> bool:
    return Path("trouble").exists()


def repeat(step: Step, pause_s: float = 0.005) -> None:
    while not Path("stop").exists():
        step()
        time.sleep(pause_s)


def training_step() -> Step:
    import torch

    layers = [m for _ in range(6) for m in (torch.nn.Linear(512, 512), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    batch = torch.randn(256, 512)

    def step() -> None:
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = model(batch.cuda()).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()

    return step


def eager() -> None:
    repeat(training_step())


def worker(method: str) -> None:
    import torch  # noqa: F401 - a launcher has loaded it before it forks.

    context = multiprocessing.get_context("fork" if method == "fork" else "spawn")
    child = context.Process(target=eager)  # type: ignore[attr-defined, unused-ignore]
    child.start()
    child.join()


def compiled() -> None:
    import torch

    weights = torch.randn(512, 512, device="cuda")
    function = torch.compile(lambda x: torch.softmax((x @ x).sin() + 1, -1))
    repeat(lambda: function(weights).sum().item())


def graph() -> None:
    import torch

    values = torch.ones(1 << 20, device="cuda")
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        for _ in range(10):
            values.mul_(1)
    repeat(captured.replay)


def jax() -> None:
    import jax
    from jax import numpy

    weights = numpy.ones((512, 512))
    function = jax.jit(lambda x: jax.nn.softmax(numpy.tanh(x @ x) @ x))
    repeat(lambda: function(weights).block_until_ready())


def profiled() -> None:
    from torch.profiler import ProfilerActivity, profile

    step = training_step()
    while not in_trouble():
        step()
        time.sleep(0.005)
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        step()
    Path("profiled").write_text(str(len(profiler.events() or [])))
    repeat(step)


def slower_kernel() -> None:
    """The host never waits, so only the GPU's own times can show the steps."""
    import torch

    values = torch.ones(1024, device="cuda")

    def step() -> None:
        with torch.cuda.nvtx.range("step"):
            for _ in range(50):
                values.add_(0)
            torch.cuda._sleep(11_000_000 if in_trouble() else 10_000_000)

    repeat(step, pause_s=0)


def slower_host() -> None:
    train = training_step()

    def step() -> None:
        train()
        time.sleep(0.04)
        if in_trouble():
            time.sleep(0.0045)  # The slow line.

    repeat(step, pause_s=0)


def rare_syncs(steps: str) -> None:
    """The host runs ahead, and waits for the GPU in every tenth step, as a job that logs does."""
    import torch

    model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(4))).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    batch = torch.randn(256, 512, device="cuda")
    numbers = itertools.count()

    def step() -> None:
        torch.cuda._sleep(50_000_000)
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if next(numbers) % 10 == 9:
            loss.item()

    repeat(torch.cuda.nvtx.range("step")(step) if steps == "marked" else step, pause_s=0)


def stalling() -> None:
    train = training_step()
    numbers = itertools.count()

    def step() -> None:
        train()
        if next(numbers) % 40 == 0 and in_trouble():
            time.sleep(0.3)  # The stalling line.

    repeat(step, pause_s=0.02)


def products(trouble: str) -> None:
    """The code never changes. Zeros draw so little power that the clock stays at its full rate."""
    import torch

    zeros = torch.zeros(8192, 8192, dtype=torch.bfloat16, device="cuda")
    noise = torch.randn_like(zeros)

    @torch.cuda.nvtx.range("step")
    def step() -> None:
        values = noise if trouble == "power" and in_trouble() else zeros
        for _ in range(20):
            values @ values
        torch.cuda.synchronize()

    repeat(step, pause_s=0)


def shared() -> None:
    """The second process is not watched."""
    code = "import torch; input(); x = torch.ones(4096, 4096).cuda()\nwhile True: x @ x"
    unwatched = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("STEPSCOPE_", "LD_PRELOAD", "CUDA_INJECTION", "NVTX_INJECTION"))
    }
    other = subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, env=unwatched)

    def release_other() -> None:
        while not in_trouble():
            time.sleep(0.05)
        other.communicate(b"\n")

    threading.Thread(target=release_other, daemon=True).start()
    products("none")
    other.kill()


def ranks(late_on: str) -> None:
    for rank in range(3):
        # NCCL lets ranks share a GPU only if it takes them for different hosts.
        os.environ.update(RANK=str(rank), WORLD_SIZE="3", NCCL_HOSTID=f"host{rank}")
        os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
        multiprocessing.get_context("spawn").Process(target=one_rank, args=[rank, late_on]).start()


def one_rank(rank: int, late_on: str) -> None:
    import torch
    from torch import distributed

    store = Path("store").resolve().as_uri()
    distributed.init_process_group("nccl", init_method=store, rank=rank, world_size=3)
    train = training_step()
    total = torch.zeros(1024, device="cuda")
    torch.cuda._sleep(1)

    def step() -> None:
        train()
        if rank == 1 and in_trouble():
            time.sleep(1000) if late_on == "host" else torch.cuda._sleep(1 << 40)
        distributed.all_reduce(total)

    repeat(step)


def hang() -> None:
    import torch

    train = training_step()

    def step() -> None:
        if in_trouble():
            torch.cuda._sleep(1 << 40)
        train()

    repeat(step)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
