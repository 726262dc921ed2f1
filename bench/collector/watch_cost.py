"""Measures what `stepscope watch` adds to a launch, or to a step of eager BERT-large, on a GPU.

Two processes differ in speed by more than that. So a watched process switches its hooks off and on
from step to step, before a capture and after one. What the capture itself leaves behind shows in
its steps without hooks, before and after, against bare processes that take turns with it.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

from collector_cost import Tool, Worker, bert_program, stop, warm_up

HOST_BOUND, GPU_BOUND = "8 128 1", "64 256 1"
Turn = dict[str, list[float]]  # The steps of each of "bare", "deaf" and "listening".
Ratio = Callable[[list[Turn], str, str], float]


def time_steps(worker: Worker, shape: str, modes: list[str]) -> Turn:
    times: Turn = {mode: [] for mode in modes}
    for place, mode in enumerate(modes, 1):
        memory = "release" if shape == GPU_BOUND and place == len(modes) else "keep"
        worker.send(f"{shape} {memory} {mode}")
        times[mode].append(worker.receive())
    return times


def take_turn(bare: Worker, watched: Worker, shape: str) -> Turn:
    modes = random.sample(["deaf", "listening"], 2)
    turn = time_steps(watched, shape, modes + modes[::-1])
    return turn | time_steps(bare, shape, ["bare"] * 2)


def ratio_of_means(turns: list[Turn], mode: str, base: str) -> float:
    return sum(fmean(turn[mode]) for turn in turns) / sum(fmean(turn[base]) for turn in turns)


def median_ratio(turns: list[Turn], mode: str, base: str) -> float:
    """It leaves out a shared machine's bursts, but also a cost that comes only now and then."""
    return median(median(turn[mode]) / median(turn[base]) for turn in turns)


def hooks(ratio: Ratio, turns: list[Turn]) -> float:
    return ratio(turns, "listening", "deaf")


def left_behind(ratio: Ratio, before: list[Turn], after: list[Turn]) -> float:
    return ratio(after, "deaf", "bare") / ratio(before, "deaf", "bare")


def print_change(title: str, measure: Callable[..., float], *phases: list[Turn]) -> None:
    cells = []
    for ratio in (ratio_of_means, median_ratio):
        draws = sorted(
            measure(ratio, *(random.choices(turns, k=len(turns)) for turns in phases)) - 1
            for _ in range(1000)
        )
        change = measure(ratio, *phases) - 1
        cells.append(f"{change:+7.2%} ({draws[25]:+.2%} to {draws[974]:+.2%})")
    print(f"  {title:30}", *cells, flush=True)


def print_costs(title: str, before: list[Turn], after: list[Turn]) -> None:
    bare_us = fmean(fmean(turn["bare"]) for turn in before + after) / 1e3
    print(f"{title}, {bare_us:,.2f} µs bare: by means and by medians, with 95% intervals")
    print_change("watching, before a capture", hooks, before)
    print_change("watching, after one", hooks, after)
    print_change("left behind by the capture", left_behind, before, after)


def capture(stepscope: str, folder: Path, watched: Worker) -> None:
    time_steps(watched, HOST_BOUND, ["listening"])
    command = [stepscope, "watch", "--capture", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as request:
        while request.poll() is None:
            time_steps(watched, HOST_BOUND, ["listening"])
    if request.returncode != 0:
        raise RuntimeError(f"{command} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["storm", "graph", "bert"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--pairs", type=int, default=2, help="of processes; 16 GB each for bert")
    parser.add_argument("--layers", type=int, default=24, help="of bert")
    parser.add_argument("--seconds", type=float, default=20, help="for all the turns")
    parser.add_argument("--json", type=Path, help="where to keep every turn's times")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    stepscope = str(build / "bin/stepscope")
    # Waiting for its turn would look like a stall.
    flags = ["--only-on-request", "--hang-after", "3600", "--capture-steps", "1"]
    watch = Tool([stepscope, "watch", "-o", "OUTPUT", *flags, "--"])
    program = [str(build / "bench/bin/launch_storm"), arguments.workload]
    plan = {HOST_BOUND: ("A launch", 1.0)}  # Each shape's title, and its share of the time.
    if arguments.workload == "bert":
        program = bert_program(arguments.layers)
        plan = {GPU_BOUND: ("A GPU-bound step", 0.2), HOST_BOUND: ("A host-bound step", 0.8)}

    with tempfile.TemporaryDirectory() as parent:
        folders = [Path(parent, str(number)) for number in range(arguments.pairs)]
        pairs = [(Worker(Tool(), program, one), Worker(watch, program, one)) for one in folders]
        workers = {"all": [worker for pair in pairs for worker in pair]}

        def measure(shape: str) -> list[Turn]:
            deadline = time.monotonic() + arguments.seconds * plan[shape][1] / 2
            turns: list[Turn] = []
            while time.monotonic() < deadline:
                turns += [take_turn(*pair, shape) for pair in pairs]
            return turns

        warm_up(workers, f"{HOST_BOUND} keep")
        before = {shape: measure(shape) for shape in plan}
        for folder, (_, watched) in zip(folders, pairs, strict=True):
            capture(stepscope, folder, watched)
        after = {shape: measure(shape) for shape in reversed(plan)}
        for shape, (title, _) in plan.items():
            print_costs(title, before[shape], after[shape])
        if arguments.json:
            arguments.json.write_text(json.dumps({"before": before, "after": after}))
        for _, watched in pairs:
            time_steps(watched, HOST_BOUND, ["listening"])
        stop(workers)


if __name__ == "__main__":
    main()
