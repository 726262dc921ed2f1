"""The time and peak memory of whole commands."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC_DATA = Path(os.environ.get("STEPSCOPE_TEST_DATA", ROOT.parent / "shared"))


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_s:7.3f} s wall {self.cpu_s:7.3f} s CPU {self.peak_mb:5.0f} MB"


def run_once(command: list[str]) -> Cost:
    """GNU time starts the command, or our own memory would count towards its peak."""
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        before, start = os.times(), time.perf_counter()
        timed = ["time", "--format=%M", f"--output={peak_kib.name}", *command]
        result = subprocess.run(timed, capture_output=True, text=True, check=False)
        wall_s, after = time.perf_counter() - start, os.times()
        if result.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{result.stderr}")
        cpu_s = after.children_user + after.children_system
        cpu_s -= before.children_user + before.children_system
        return Cost(wall_s, cpu_s, int(peak_kib.read()) * 1024 / 1e6)


def median_costs(commands: list[list[str]], runs: int) -> list[Cost]:
    """The commands take turns, so that a busy machine slows them alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.wall_s for cost in costs),
            statistics.median(cost.cpu_s for cost in costs),
            statistics.median(cost.peak_mb for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]
