#!/usr/bin/env python3
"""Times `stepscope report` on JSON traces: beside HolisticTraceAnalysis, and at growing sizes.

The large traces are one real trace repeated, each copy later in time. They go under $TMPDIR.
"""

import argparse
import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from process_cost import PUBLIC_DATA, ROOT, median_costs

PEER_PROGRAM = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
"""


def write_repeated(text: bytes, copies: int, path: Path) -> None:
    """Needs timestamps in microseconds since 1970. Copies are 200 s apart."""
    first = text.index(b"{", text.index(b'"traceEvents"'))
    last = text.rindex(b"}", 0, text.rindex(b"]")) + 1
    hundreds = {int(digits) for digits in re.findall(rb'"ts": (\d{8})\d{8}', text)}
    with path.open("wb") as out:
        out.write(text[:first])
        for copy in range(copies):
            events = text[first:last].replace(
                b'"correlation": ', b'"correlation": %d0' % (copy + 1)
            )
            for hundred in sorted(hundreds, reverse=True):
                events = events.replace(b'"ts": %d' % hundred, b'"ts": %d' % (hundred + 2 * copy))
            out.write(events + (b",\n" if copy + 1 < copies else b""))
        out.write(text[last:])


def kernels_in(stepscope: str, trace: Path) -> int:
    report = subprocess.check_output([stepscope, "report", str(trace), "--json"])
    return int(json.loads(report)["totals"]["kernels"])


def compare_with_peer(options: argparse.Namespace, folder: Path) -> None:
    shutil.copy(options.trace, folder)
    ours, peer = median_costs(
        [
            [options.stepscope, "report", str(options.trace)],
            [options.peer_python, "-c", PEER_PROGRAM, str(folder)],
        ],
        options.runs,
    )
    print(f"stepscope report       {ours}\nHolisticTraceAnalysis  {peer}")
    print(
        f"faster by {peer.wall_s / ours.wall_s:.1f}x wall, {peer.cpu_s / ours.cpu_s:.1f}x CPU"
        " (target: 10x)\n"
    )


def measure_scaling(options: argparse.Namespace, folder: Path) -> None:
    text = gzip.decompress(options.trace.read_bytes())
    copies = max(1, round(options.gigabytes * 1e8 / len(text)))
    small, large = folder / "small.json", folder / "large.json"
    write_repeated(text, copies, small)
    write_repeated(text, 10 * copies, large)
    packed = folder / "small.json.gz"
    packed.write_bytes(gzip.compress(small.read_bytes(), compresslevel=6))
    expected = 10 * copies * kernels_in(options.stepscope, options.trace)
    if kernels_in(options.stepscope, large) != expected:
        sys.exit(f"{large} should have {expected} kernels")

    traces = [small, large, packed]
    costs = median_costs(
        [[options.stepscope, "report", str(path)] for path in traces], options.runs
    )
    for path, plain, cost in zip(traces, [small, large, small], costs, strict=True):
        megabytes = plain.stat().st_size / 1e6
        print(
            f"{path.name:14}{megabytes:5.0f} MB  {cost}  {megabytes / cost.wall_s:4.0f} MB/s wall"
            f" {megabytes / cost.cpu_s:4.0f} MB/s CPU"
        )
    print("targets: 200 MB/s, and under 1,000 MB for 2 GB")
    print(
        f"ten times the events: {costs[1].wall_s / costs[0].wall_s:.1f}x wall,"
        f" {costs[1].cpu_s / costs[0].cpu_s:.1f}x CPU,"
        f" {costs[1].peak_mb / costs[0].peak_mb:.1f}x memory (target: 12x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stepscope", default=str(ROOT / "build/bin/stepscope"))
    parser.add_argument(
        "--trace", type=Path, default=PUBLIC_DATA / "traces/kineto/hta_diff_control.json.gz"
    )
    parser.add_argument("--peer-python", help="a Python that has HolisticTraceAnalysis installed")
    parser.add_argument("--gigabytes", type=float, default=2, help="size of the largest trace")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.peer_python:
            compare_with_peer(options, Path(folder))
        if options.gigabytes > 0:
            measure_scaling(options, Path(folder))


if __name__ == "__main__":
    main()
