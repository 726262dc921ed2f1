"""Builds a dashboard from made-up traces whose figures can be worked out on paper."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

HOSTILE = "</script><img src=x onerror=alert(1)> & #?"
REPOSITORY = "https://example.com/team/model"
COMMITS = 14
REGRESSION = 8  # From here the fused softmax takes 1.6 ms, not 1.
RENUMBERING = 3  # Here the two pointwise kernels become numbers 2 and 3, not 1 and 2.

# Microseconds added to the product at each commit. They cancel out within either level.
JITTER = [-3, 9, 3, -9, 6, -12, -6, 12, 2, -10, -2, 10, 5, -5]

Kernel = tuple[str, int, int, int]  # Name, microseconds, registers and blocks.


def trace_events(kernels: list[Kernel]) -> list[dict[str, Any]]:
    events: list[dict[str, Any]] = []

    def add(category: str, name: str, start: int, duration: int, **args: Any) -> None:
        lane = {"pid": 0, "tid": 7} if category == "kernel" else {"pid": 100, "tid": 100}
        event = {"ph": "X", "cat": category, "name": name, "ts": start, "dur": duration}
        events.append({**event, **lane, "args": args})

    now = 1000
    for step in range(5):
        start = now
        now += 500
        for index, (name, duration, registers, blocks) in enumerate(kernels):
            link = len(events) + 1
            add("cuda_runtime", "cudaLaunchKernel", start + 480 + 10 * index, 5, correlation=link)
            config = {"registers per thread": registers, "grid": [blocks, 1, 1]}
            config |= {"block": [256, 1, 1], "shared memory": 0, "device": 0, "stream": 7}
            add("kernel", name, now, duration, correlation=link, **config)
            now += duration
        wait = now - start - 590
        add("cuda_runtime", "cudaDeviceSynchronize", start + 600, wait, correlation=len(events) + 1)
        now += 20
        add("user_annotation", f"ProfilerStep#{step}", start, now - start)
    return events


def kernels_at(commit: int, backend: str) -> list[Kernel]:
    slow = backend == "fused" and commit >= REGRESSION
    first = 2 if commit >= RENUMBERING else 1
    return [
        ("sm90_xmma_gemm", 4000 + JITTER[commit], 128, 132),
        ("softmax_rows", 1600 if slow else 1000, 96 if slow else 32, 4096),
        (f"triton_poi_fused_add_{first}", 300, 16, 2048),
        (f"triton_poi_fused_add_{first + 1}", 700, 24, 8192),
        (HOSTILE, 100 if backend == "fused" else 1500, 16, 1024),
    ]


def write_trace(file: Path, kernels: list[Kernel]) -> None:
    device = {"id": 0, "name": "Made-up GPU", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
    trace = {"schemaVersion": 1, "deviceProperties": [device], "traceEvents": trace_events(kernels)}
    file.write_text(json.dumps(trace))


def build_site(stepscope: str, folder: Path) -> Path:
    def run(*words: str) -> None:
        subprocess.run([stepscope, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    for commit in range(COMMITS):
        for backend in ["fused", "unfused"]:
            write_trace(folder / "trace.json", kernels_at(commit, backend))
            labels = {
                "name": "bert",
                "backend": backend,
                "branch": "main",
                "commit": f"c{commit:02}",
                "time": f"2024-03-{commit + 1:02}",
                "message": HOSTILE if commit == REGRESSION else f"Change number {commit}",
                "repository-url": REPOSITORY,
            }
            flags = [f"--{flag}={value}" for flag, value in labels.items()]
            run("track", "add", "history.db", "trace.json", *flags)

    noise = random.Random(1)
    rows = [
        f"r{row},{1_700_000_000 + row * 86_400},{noise.gauss(50 if row < 150 else 40, 1):.2f}\n"
        for row in range(200)
    ]
    (folder / "results.csv").write_text("commit,time,value\n" + "".join(rows))
    run("track", "import", "history.db", "results.csv", "--name", HOSTILE, "--unit", "ms")
    run("dashboard", "history.db", "-o", "site", "--note", "Made-up figures, for a test.")
    return folder / "site" / "index.html"
