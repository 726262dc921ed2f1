#!/usr/bin/env python3
"""Time the merge of many simulated ranks, beside the cost of one rank.

The ranks are summaries that simulate-ranks makes from one real run. A folder of links to that run
shows how memory goes when the traces themselves are read.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LINKED_TRACES = 32


def measure(label: str, *command: str | Path) -> tuple[float, float]:
    """Prints and returns the median seconds of three runs, and their peak megabytes."""
    costs = []
    for _ in range(3):
        # A child of this process would start out with its memory.
        timed = subprocess.run(
            ["time", "-f", "%e %M", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=True,
        )
        seconds, kibibytes = timed.stderr.split()[-2:]
        costs.append((float(seconds), float(kibibytes) * 1024 / 1e6))
    wall_s, peak_mb = sorted(costs)[1]
    print(f"{label:<36}{wall_s:7.2f} s{peak_mb:6.0f} MB")
    return wall_s, peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a real run with steady steps")
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    stepscope = options.build / "bin/stepscope"
    slow_rank = options.ranks * 2 // 3

    with tempfile.TemporaryDirectory() as scratch:
        job, links, one = (Path(scratch) / name for name in ("job", "links", "one.db"))
        subprocess.run([stepscope, "import", options.run, "-o", one], check=True)
        sizes = [str(number) for number in (options.ranks, options.steps, slow_rank)]
        subprocess.run([options.build / "bench/bin/simulate-ranks", one, *sizes, job], check=True)
        links.mkdir()
        for rank in range(LINKED_TRACES):
            (links / f"{rank}.db").symlink_to(one)

        print(f"A summary takes {(job / '0.summary').stat().st_size / 1e3:.0f} kB.")
        _, one_mb = measure("summarize one trace", stepscope, "summarize", one, "-o", job.parent)
        measure(f"report on {LINKED_TRACES} traces", stepscope, "report", links)
        merge_s, merge_mb = measure(
            f"report on {options.ranks} summaries", stepscope, "report", job
        )
        print(f"The merge takes {1e3 * merge_s / options.ranks:.1f} ms a rank,", end=" ")
        print(f"in {merge_mb / one_mb:.2f} times the memory of one rank's trace.")

        report = json.loads(subprocess.check_output([stepscope, "report", job, "--json"]))
        if report["ranks"]["straggler"] != slow_rank:
            sys.exit(f"the straggler is {slow_rank}, not {report['ranks']['straggler']}")


if __name__ == "__main__":
    main()
