#!/usr/bin/env python3
"""Times `stepscope report` on a very large run, beside `nsys stats` on the same export.

The run is a real BERT trace whose steady steps are repeated. Five million kernels need 1.3 GB of
temporary space.
"""

import argparse
import lzma
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from process_cost import PUBLIC_DATA, ROOT, Cost, median_costs, run_once

SPEED_TARGETS = {"report from the export": 4, "report from the recording": 20}


def make_export(folder: Path, kernels: int) -> Path:
    export = folder / f"{kernels}.sqlite"
    if not export.exists():
        small, partial = folder / "small.sqlite", folder / "partial.sqlite"
        packed = PUBLIC_DATA / "traces/h200/nsys-bert-eager.sqlite.xz"
        small.write_bytes(lzma.decompress(packed.read_bytes()))
        repeat = PUBLIC_DATA / "tools/repeat_nsys.py"
        subprocess.run([sys.executable, repeat, small, partial, str(kernels)], check=True)
        partial.rename(export)
    return export


def measure_stepscope(stepscope: str, export: Path, runs: int) -> dict[str, Cost]:
    recording = export.with_suffix(".db")
    jobs = {
        "import": [stepscope, "import", str(export), "-o", str(recording)],
        "report from the export": [stepscope, "report", str(export)],
        "report from the recording": [stepscope, "report", str(recording)],
    }
    costs = dict(zip(jobs, median_costs(list(jobs.values()), runs), strict=True))
    count = [stepscope, "sql", str(recording), "--csv", "SELECT count(*) FROM kernels"]
    kernels = int(subprocess.check_output(count).split()[-1])
    export_bytes, recording_bytes = (file.stat().st_size / kernels for file in (export, recording))
    print(
        f"{kernels:,} kernels, {export_bytes:.0f} bytes each in the export and"
        f" {recording_bytes:.1f} in the recording (target: 60)"
    )
    for label, cost in costs.items():
        print(f"  {label:26}{cost}", flush=True)
    return costs


def compare_with_peer(nsys: str, export: Path, costs: dict[str, Cost]) -> None:
    peer = run_once([nsys, "stats", "-r", "cuda_gpu_kern_sum,cuda_api_sum", str(export)])
    print(f"  {'nsys stats':26}{peer}")
    for label, target in SPEED_TARGETS.items():
        print(
            f"{label}: faster by {peer.wall_s / costs[label].wall_s:.1f}x wall,"
            f" {peer.cpu_s / costs[label].cpu_s:.1f}x CPU (target: {target}x)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stepscope", default=str(ROOT / "build/bin/stepscope"))
    parser.add_argument("--nsys", default=shutil.which("nsys"), help="default: the one on PATH")
    parser.add_argument("--kernels", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the exports here for the next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        exports = [make_export(folder, options.kernels // part) for part in (10, 1)]
        small, large = (
            measure_stepscope(options.stepscope, file, options.runs) for file in exports
        )
        if options.nsys:
            compare_with_peer(options.nsys, exports[1], large)
        else:
            print("No nsys was found, so there is no peer; name one with --nsys.")
    for label, cost in large.items():
        print(
            f"{label}, ten times the events: {cost.wall_s / small[label].wall_s:.1f}x wall,"
            f" {cost.cpu_s / small[label].cpu_s:.1f}x CPU,"
            f" {cost.peak_mb / small[label].peak_mb:.1f}x memory (target: 12x)"
        )


if __name__ == "__main__":
    main()
