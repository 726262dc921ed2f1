"""Measures the collector on long runs, on a GPU.

ready      how long after a million launches the recording is there
memory     the program's peak memory, bare and recorded, up to ten million launches
always-on  the time that each window of the always-on mode takes from a launch storm
training   the reference runtime's GPU-bound step, bare and recorded in turn
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from collector_cost import Tool, Worker

MILLION_LAUNCHES = ["repeat:1000", "launch:1000", "sync", "end"]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.recording = folder / "run.db"
        self.record = [str(build / "bin/stepscope"), "record", "-f", "-o", str(self.recording)]

    def scenario(self, actions: list[str], recorded: bool = True) -> dict[str, int]:
        command = [str(self.build / "tests/bin/scenario_runtime"), "start", *actions]
        lines = output_of([*self.record, "--", *command] if recorded else command).splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}

    def query(self, sql: str) -> list[tuple[int, ...]]:
        with closing(sqlite3.connect(self.recording)) as database:
            return database.execute(sql).fetchall()

    def contents(self) -> str:
        [(kernels,)] = self.query("SELECT count(*) FROM kernels")
        [(notes,)] = self.query("SELECT count(*) FROM quality")
        each_bytes = self.recording.stat().st_size / kernels
        return f"{kernels:,} kernels, {each_bytes:.0f} bytes each, {notes} quality notes"

    def ready(self) -> None:
        end_ns = self.scenario([*MILLION_LAUNCHES, "time:end"])["end"]
        print(f"ready {(time.time_ns() - end_ns) / 1e9:.2f} s after main: {self.contents()}")

    def memory(self) -> None:
        bare_kb = self.scenario(["launch:100000", "sync", "memory:peak"], recorded=False)["peak"]
        actions = [word for done in range(1, 11) for word in (*MILLION_LAUNCHES, f"memory:{done}")]
        added_mb = [(peak_kb - bare_kb) * 1024 / 1e6 for peak_kb in self.scenario(actions).values()]
        print("MB over bare, CUPTI included, after each million:", *(f"{x:.1f}" for x in added_mb))
        print(self.contents())

    def always_on(self) -> None:
        interval_s, windows = 2, 10
        tool = Tool([*self.record, "--every", str(interval_s), "--"])
        storm = Worker(tool, [str(self.build / "bench/bin/launch_storm")], self.recording)
        ends_ns = [time.time_ns()]
        while ends_ns[-1] - ends_ns[0] < (windows + 0.9) * interval_s * 1e9:
            storm.send("")
            storm.receive()
            ends_ns.append(time.time_ns())
        storm.process.communicate("q\n")
        [(origin_ns,)] = self.query("SELECT clock_origin_unix_ns FROM capture")
        gaps = self.query("SELECT start_ns, end_ns FROM gaps ORDER BY start_ns")

        # Switching comes just before a window, and its last flush up to 100 ms after.
        margin_ns = 150_000_000
        near: list[list[int]] = [[] for _ in gaps[1:]]
        far: list[int] = []
        for start_ns, end_ns in pairwise(end_ns - origin_ns for end_ns in ends_ns[3:]):
            touched = [
                rounds
                for rounds, (before, after) in zip(near, pairwise(gaps), strict=True)
                if start_ns < after[0] + margin_ns and end_ns > before[1] - margin_ns
            ]
            (touched[0] if touched else far).append(end_ns - start_ns)
        untraced_ns = statistics.fmean(far)
        costs_ms = [(sum(rounds) - len(rounds) * untraced_ns) / 1e6 for rounds in near if rounds]
        mean_ms = statistics.fmean(costs_ms)
        error_ms = 2 * statistics.stdev(costs_ms) / len(costs_ms) ** 0.5
        print(
            f"always-on, a window every {interval_s} s: each of {len(costs_ms)} costs "
            f"{mean_ms:.1f} ± {error_ms:.1f} ms, or {mean_ms / interval_s / 1e3:.2%}"
        )

    def training(self) -> None:
        for backend, batch, graphs in [
            ("fused", 64, "nodes"),
            ("fused", 256, "nodes"),
            ("graph", 64, "nodes"),
            ("graph", 64, "whole"),
        ]:
            job = f"--backend {backend} --model large --batch {batch} --steps 14 --json"
            train = [str(self.build / "bin/stepscope-train"), *job.split()]
            recorded = [*self.record, "--graphs", graphs, "--", *train]
            steps_ms = [
                round(json.loads(output_of(command))["median_step_ns"] / 1e6, 2)
                for command in (train, recorded, recorded, train)
            ]
            bare_ms, recorded_ms = steps_ms[::3], steps_ms[1:3]
            print(
                f"{backend}, batch {batch}, graphs {graphs}: bare {bare_ms} ms, "
                f"recorded {recorded_ms} ms, {sum(recorded_ms) / sum(bare_ms) - 1:+.2%}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=["ready", "memory", "always-on", "training"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), Path(folder))
        for part in arguments.parts:
            getattr(bench, part.replace("-", "_"))()


if __name__ == "__main__":
    main()
