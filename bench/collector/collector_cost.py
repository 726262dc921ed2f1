"""Measures what tracing costs, on a GPU: bare, the CUPTI floor, Stepscope, nsys and torch.profiler.

One process for each tool stays alive, and they take turns at short rounds in shuffled order, so
that a drift of the machine reaches all alike. Each process has a speed of its own, so there are
several of each, and the interval resamples both processes and rounds.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Rounds = dict[str, list[list[float]]]  # By tool, then by process.
GPU_BOUND_TOOLS = ("bare", "floor", "stepscope")


@dataclass
class Tool:
    prefix: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    suffix: list[str] = field(default_factory=list)


class Worker:
    def __init__(self, tool: Tool, program: list[str], output: Path) -> None:
        prefix = [word.replace("OUTPUT", str(output)) for word in tool.prefix]
        self.process = subprocess.Popen(
            prefix + program + tool.suffix,
            env=os.environ | tool.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def send(self, line: str) -> None:
        assert self.process.stdin
        print(line, file=self.process.stdin, flush=True)

    def receive(self) -> float:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.startswith("round_ns"):
                return float(line.split()[1])
        raise RuntimeError(f"{self.process.args!r} ended early")


def bert_program(layers: int) -> list[str]:
    """With fewer layers the turns are shorter, so more of a noisy machine's drift cancels out."""
    script = Path(__file__).with_name("bert_rounds.py")
    return [sys.executable, str(script), "--one-core", "--layers", str(layers)]


def known_tools(build: Path, nsys: str | None, workload: str) -> dict[str, Tool]:
    record = [str(build / "bin/stepscope"), "record", "-o", "OUTPUT.db"]
    floor = str(build / "bench/bin/libcupti_floor.so")
    tools = {
        "bare": Tool(),
        "floor": Tool(environment={"CUDA_INJECTION64_PATH": floor}),
        "stepscope": Tool([*record, "--"]),
        "no-origins": Tool([*record, "--no-origins", "--"]),
        "always-on": Tool([*record, "--every", "2", "--"]),
    }
    if nsys:
        flags = ["-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "--cuda-graph-trace=node"]
        tools["nsys"] = Tool([nsys, "profile", *flags, "-o", "OUTPUT"])
    if workload == "graph":
        tools["whole-graphs"] = Tool([*record, "--graphs", "whole", "--"])
    if workload == "bert":
        tools["torch.profiler"] = Tool(suffix=["--torch-profiler"])
        tools["with_stack"] = Tool(suffix=["--with-stack"])
    return tools


def stop(workers: dict[str, list[Worker]]) -> None:
    everyone = [worker for group in workers.values() for worker in group]
    for worker in everyone:
        worker.send("q")
    for worker in everyone:
        worker.process.communicate()


def warm_up(workers: dict[str, list[Worker]], order: str) -> None:
    everyone = [worker for group in workers.values() for worker in group]
    for worker in everyone:
        worker.send(f"{order}\n{order}")
    for worker in everyone * 2:
        worker.receive()


def take_turns(workers: dict[str, list[Worker]], order: str, seconds: float) -> Rounds:
    everyone = [worker for group in workers.values() for worker in group]
    times: dict[Worker, list[float]] = {worker: [] for worker in everyone}
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for worker in random.sample(everyone, len(everyone)):
            worker.send(order)
            times[worker].append(worker.receive())
    return {name: [times[worker] for worker in group] for name, group in workers.items()}


def typical(processes: list[list[float]]) -> float:
    """Means within a process, so that a cost that comes now and then counts in full."""
    return statistics.median(statistics.fmean(rounds) for rounds in processes)


def with_interval(times: Rounds, figure: Callable[[dict[str, float]], float]) -> str:
    """The figure is worked out from each tool's typical time."""

    def resampled() -> float:
        count = len(next(iter(times.values()))[0])
        picks = random.choices(range(count), k=count)
        drawn = {name: random.choices(group, k=len(group)) for name, group in times.items()}
        return figure(
            {name: typical([[one[at] for at in picks] for one in drawn[name]]) for name in drawn}
        )

    draws = sorted(resampled() for _ in range(1000))
    measured = figure({name: typical(group) for name, group in times.items()})
    return f"{measured:+7.1%} ({draws[25]:+.1%} to {draws[974]:+.1%})"


def ratio_with_interval(times: Rounds, tool: str, base: str) -> str:
    return with_interval(times, lambda ns: ns[tool] / ns[base] - 1)


def points_over_floor(times: Rounds) -> str:
    return with_interval(times, lambda ns: (ns["stepscope"] - ns["floor"]) / ns["bare"])


def print_table(title: str, times: Rounds) -> None:
    bases = [base for base in ("bare", "floor") if base in times]
    print(f"{title}: µs, then the change from {' and from '.join(bases)}, with 95% intervals")
    for tool, processes in times.items():
        changes = ["" if base == tool else ratio_with_interval(times, tool, base) for base in bases]
        print(f"  {tool:16}{typical(processes) / 1e3:11.2f}", *(f"{text:28}" for text in changes))
    if {"bare", "floor", "stepscope"} <= times.keys():
        print(f"  Stepscope over the floor, as a share of bare: {points_over_floor(times)}")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["storm", "graph", "bert"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--nsys", default=shutil.which("nsys"))
    parser.add_argument("--tools", help="names with commas between them; the default is all")
    parser.add_argument("--processes", type=int, default=3, help="for each tool; 8 GB for bert")
    parser.add_argument("--layers", type=int, default=24, help="of bert")
    parser.add_argument("--seconds", type=float, default=30, help="for all the rounds")
    parser.add_argument("--gpu-bound-seconds", type=float, default=0, help="of bert at batch 64")
    parser.add_argument("--json", type=Path, help="where to keep every round's time")
    parser.add_argument("--keep", type=Path, help="a folder to keep the recordings in")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    tools = known_tools(build, arguments.nsys, arguments.workload)
    names = arguments.tools.split(",") if arguments.tools else list(tools)
    program = [str(build / "bench/bin/launch_storm"), arguments.workload]
    title, order = f"{arguments.workload}, a launch", ""
    if arguments.workload == "bert":
        program = bert_program(arguments.layers)
        title, order = "BERT-large at batch 8, a step", "8 128 2 keep"

    results: dict[str, Rounds] = {}
    with tempfile.TemporaryDirectory() as folder:
        copies = range(arguments.processes)
        workers = {
            name: [Worker(tools[name], program, Path(folder, f"{name}-{copy}")) for copy in copies]
            for name in names
        }

        def measure(title: str, order: str, seconds: float) -> None:
            results[title] = take_turns(workers, order, seconds)
            print_table(title, results[title])
            if arguments.json:
                arguments.json.write_text(json.dumps(results))

        warm_up(workers, order)
        time.sleep(2)  # The always-on mode has then had a window since CUDA started.
        measure(title, order, arguments.seconds)
        if arguments.gpu_bound_seconds > 0:
            # This step needs the memory of the others, and one process at a time.
            stop({name: workers.pop(name) for name in names if name not in GPU_BOUND_TOOLS})
            warm_up(workers, "8 128 1 release")
            title = "BERT-large at batch 64 of 256 tokens, a step"
            measure(title, "64 256 2 release", arguments.gpu_bound_seconds)
        stop(workers)
        if arguments.keep:
            shutil.copytree(folder, arguments.keep, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
