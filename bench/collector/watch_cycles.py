"""Attaches and detaches CUPTI again and again under `stepscope watch`, on a GPU.

Each cycle is a capture on request, of attach_cycles, which checks its own results. Two processes in
three have kernels that wait for their host thread, one of them while it makes graphs. Further ones
keep their graph, and so stay attached. It fails on a hang, a crash, a wrong sum, or a capture whose
kernels are not joined to launches of their own.
"""

import argparse
import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

JOINED = """SELECT count(*), count(call_name), count(DISTINCT correlation_id)
            FROM kernels WHERE coalesce(graph_id, 0) = 0"""


def resident_kb(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4


def count_cycle(
    stepscope: Path, folder: Path, watcher_pid: int, may_detach: bool, counts: Counter[str]
) -> None:
    asked = subprocess.run(
        [stepscope, "watch", "--capture", folder],
        capture_output=True,
        text=True,
        timeout=15,
        check=False,
    )
    if asked.returncode != 0:
        raise RuntimeError(asked.stderr.strip())
    capture = Path(asked.stdout.strip())
    with contextlib.closing(sqlite3.connect(capture)) as database:
        kernels, joined, launches = database.execute(JOINED).fetchone()
        (nodes,) = database.execute("SELECT count(*) FROM kernels WHERE graph_id > 0").fetchone()
    # It detaches once the graph is gone.
    for _ in range(100 if may_detach else 1):
        if not (status := json.loads((capture.parent / "status.json").read_text()))["why_attached"]:
            break
        time.sleep(0.02)
    counts["stayed attached" if status["why_attached"] else "detached"] += 1
    counts["kernels"] += kernels
    for when in ("after 10", "at the end") if counts["detached"] <= 10 else ("at the end",):
        counts[f"job's kB {when}"] = resident_kb(status["pid"])
        counts[f"watcher's kB {when}"] = resident_kb(watcher_pid)
    counts["graph nodes"] += nodes
    counts["without a launch"] += kernels - joined
    counts["empty captures"] += kernels == 0
    counts["faults"] += launches < kernels


def run_cycles(build: Path, kind: str, cycles: int, seconds: float) -> Counter[str]:
    stepscope = build / "bin/stepscope"
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "job")
        flags = ["--only-on-request", "--capture-steps", "10", "--max-disk", "10"]
        program = [str(build / "bench/bin/attach_cycles"), *kind.split()]
        job = subprocess.Popen(
            [stepscope, "watch", "-o", folder, *flags, "--", *program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        deadline = time.monotonic() + seconds
        try:
            while not list(folder.glob("*/status.json")) and job.poll() is None:
                time.sleep(0.05)
            while (
                counts["detached"] + counts["stayed attached"] < cycles
                and time.monotonic() < deadline
            ):
                count_cycle(stepscope, folder, job.pid, "kept" not in kind, counts)
            counts["rounds checked"] = int(job.communicate(timeout=10)[0].split()[1])
        except (RuntimeError, IndexError, OSError, subprocess.TimeoutExpired) as failure:
            counts[f"{kind}: {failure!r}, status {job.poll()}"] += 1
            subprocess.run([stepscope, "report", folder], check=False)
            job.terminate()
        counts["faults"] += job.wait() != 0
    print(kind, dict(counts), flush=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--cycles", type=int, default=1000, help="in all")
    parser.add_argument("--processes", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=900, help="stop early after this long")
    parser.add_argument("--kept", type=int, default=1, help="processes that keep their graph")
    parser.add_argument("--preempt", action="store_true", help="stop threads at random moments")
    arguments = parser.parse_args()
    each = -(-arguments.cycles // arguments.processes)
    kinds = [*islice(cycle(["churn", "waiter", "plain"]), arguments.processes)]
    kinds += ["kept"] * arguments.kept

    def run(kind: str) -> Counter[str]:
        kind += " preempted" if arguments.preempt else ""
        return run_cycles(arguments.build.resolve(), kind, each, arguments.seconds)

    with ThreadPoolExecutor(len(kinds)) as pool:
        total = sum(pool.map(run, kinds), Counter[str]())
    print("in all", dict(total))
    sys.exit(1 if total["faults"] or total["empty captures"] else 0)


if __name__ == "__main__":
    main()
