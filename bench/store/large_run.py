#!/usr/bin/env python3
"""Time `stepscope report` on a very large run, beside `nsys stats` on the same export.

The run is a real BERT trace whose steady steps are repeated. Five million kernels need 1.3 GB of
temporary space.
"""

import argparse
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def cost_of(*command: str | Path) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed with status {process.returncode}")
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    )


def measure(label: str, repeats: int, *command: str | Path) -> Cost:
    """Prints and returns the run with the median wall time."""
    costs = sorted((cost_of(*command) for _ in range(repeats)), key=lambda cost: cost.wall_s)
    cost = costs[repeats // 2]
    print(f"  {label:<26}{cost.wall_s:7.2f} s wall{cost.cpu_s:7.2f} s CPU{cost.peak_mb:6.0f} MB")
    return cost


def make_export(shared: Path, folder: Path, kernels: int) -> Path:
    small = folder / "small.sqlite"
    packed = shared / "traces/h200/nsys-bert-eager.sqlite.xz"
    small.write_bytes(lzma.decompress(packed.read_bytes()))
    large = folder / f"{kernels}.sqlite"
    repeat = shared / "tools/repeat_nsys.py"
    subprocess.run([sys.executable, repeat, small, large, str(kernels)], check=True)
    return large


def measure_stepscope(stepscope: Path, export: Path, repeats: int) -> dict[str, Cost]:
    recording = export.with_suffix(".db")
    jobs: dict[str, list[str | Path]] = {
        "import": ["import", export, "-o", recording],
        "report from the export": ["report", export],
        "report from the recording": ["report", recording],
    }
    costs = {
        label: measure(label, 1 if label == "import" else repeats, stepscope, *arguments)
        for label, arguments in jobs.items()
    }
    count: list[str | Path] = [stepscope, "sql", recording, "--csv", "SELECT count(*) FROM kernels"]
    kernels = int(subprocess.check_output(count).split()[-1])
    export_bytes, recording_bytes = (file.stat().st_size / kernels for file in (export, recording))
    print(f"  bytes a kernel: {export_bytes:.0f} in the export, {recording_bytes:.1f} recorded")
    return costs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stepscope", type=Path, default=ROOT / "build/bin/stepscope")
    parser.add_argument("--nsys", default=shutil.which("nsys"), help="default: the one on PATH")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="public data")
    parser.add_argument("--kernels", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        by_size = []
        for kernels in (options.kernels // 10, options.kernels):
            print(f"{kernels:,} kernels", flush=True)
            export = make_export(options.shared, Path(folder), kernels)
            by_size.append(measure_stepscope(options.stepscope, export, options.repeats))
        peer = None
        if options.nsys:
            reports = "cuda_gpu_kern_sum,cuda_api_sum"
            peer = measure("nsys stats", 1, options.nsys, "stats", "-q", "-r", reports, export)

    small, large = by_size
    for label, cost in large.items():
        line = (
            f"{label}: ten times the events take {cost.wall_s / small[label].wall_s:.1f} times the "
            f"time and {cost.peak_mb / small[label].peak_mb:.1f} times the memory"
        )
        if peer and label != "import":
            line += f"; {peer.wall_s / cost.wall_s:.1f} times as fast as nsys stats"
        print(line)
    if not peer:
        print("No nsys was found, so there is no peer; name one with --nsys.")


if __name__ == "__main__":
    main()
