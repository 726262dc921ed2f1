"""Measures what `stepscope watch` adds to a launch, or to a step of eager BERT-large, on a GPU.

Two processes differ in speed by more than that. So a watched process switches its hooks off and on
from step to step, before a capture and after one. What the capture itself leaves behind shows in
its steps without hooks, before and after, against bare processes that take turns with it.

A shared host changes speed within a step. So for a host-bound step, the bare and the watched
process take turns on one core at every layer, and only their ratio counts.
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

HOST_BOUND, GPU_BOUND, SLICED = "8 128 1", "64 256 1", "8 128 sliced"
Turn = dict[str, list[float]]  # The steps of each of "bare", "deaf" and "listening".
Ratio = Callable[[list[Turn], str, str], float]


def time_steps(worker: Worker, shape: str, modes: list[str]) -> Turn:
    times: Turn = {mode: [] for mode in modes}
    for place, mode in enumerate(modes, 1):
        memory = "release" if shape == GPU_BOUND and place == len(modes) else "keep"
        worker.send(f"{shape} {memory} {mode}")
        times[mode].append(worker.receive())
    return times


def time_in_lockstep(modes: dict[Worker, str], slices: int) -> dict[str, float]:
    times = dict.fromkeys(modes.values(), 0.0)
    order = random.sample(list(modes), len(modes))
    for place in range(slices):
        for worker in order:
            worker.send("" if place else f"{SLICED} keep {modes[worker]}")
            times[modes[worker]] += worker.receive()
    return times


def take_turn(bare: Worker, watched: Worker, shape: str, slices: int) -> Turn:
    modes = random.sample(["deaf", "listening"], 2)
    modes += modes[::-1]
    if shape != SLICED:
        return time_steps(watched, shape, modes) | time_steps(bare, shape, ["bare"] * 2)
    steps = [time_in_lockstep({bare: "bare", watched: mode}, slices) for mode in modes]
    bare_ns = fmean(step["bare"] for step in steps)
    return {"bare": [bare_ns]} | {
        mode: [step[mode] / step["bare"] * bare_ns for step in steps if mode in step]
        for mode in modes
    }


def ratio_of_means(turns: list[Turn], mode: str, base: str) -> float:
    return sum(fmean(turn[mode]) for turn in turns) / sum(fmean(turn[base]) for turn in turns)


def median_ratio(turns: list[Turn], mode: str, base: str) -> float:
    """It leaves out a shared machine's bursts, but also a cost that comes only now and then."""
    return median(median(turn[mode]) / median(turn[base]) for turn in turns)


def hooks(ratio: Ratio, turns: list[Turn]) -> float:
    return ratio(turns, "listening", "deaf")


def left_behind(ratio: Ratio, before: list[Turn], after: list[Turn]) -> float:
    return ratio(after, "deaf", "bare") / ratio(before, "deaf", "bare")


def in_all(ratio: Ratio, *phases: list[Turn]) -> float:
    return ratio([turn for turns in phases for turn in turns], "listening", "bare")


Rounds = list[list[Turn]]  # Each has a turn of every pair of processes.


def print_change(title: str, measure: Callable[..., float], *phases: Rounds) -> None:
    """Each pair of processes has a speed of its own, so only `in_all` draws the pairs anew."""
    pairs = range(len(phases[0][0]))

    def turns_of(rounds: Rounds, drawn_pairs: list[int]) -> list[Turn]:
        return [random.choice(rounds)[pair] for pair in drawn_pairs for _ in rounds]

    def draw(ratio: Ratio) -> float:
        drawn = random.choices(pairs, k=len(pairs)) if measure is in_all else list(pairs)
        return measure(ratio, *(turns_of(rounds, drawn) for rounds in phases)) - 1

    cells = []
    for ratio in (ratio_of_means, median_ratio):
        draws = sorted(draw(ratio) for _ in range(1000))
        change = (
            measure(ratio, *([turn for one in rounds for turn in one] for rounds in phases)) - 1
        )
        cells.append(f"{change:+7.2%} ({draws[25]:+.2%} to {draws[974]:+.2%})")
    print(f"  {title:30}", *cells, flush=True)


def print_costs(title: str, before: Rounds, after: Rounds) -> None:
    bare_us = fmean(fmean(turn["bare"]) for turns in before + after for turn in turns) / 1e3
    print(f"{title}, {bare_us:,.2f} µs bare: by means and by medians, with 95% intervals")
    print_change("watching, before a capture", hooks, before)
    print_change("watching, after one", hooks, after)
    print_change("left behind by the capture", left_behind, before, after)
    print_change("against the bare processes", in_all, before, after)


def capture(stepscope: str, folder: Path, pair: tuple[Worker, Worker]) -> None:
    def step_both() -> None:
        for worker, mode in zip(pair, ["bare", "listening"], strict=True):
            time_steps(worker, HOST_BOUND, [mode])

    step_both()
    command = [stepscope, "watch", "--capture", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as request:
        while request.poll() is None:
            step_both()
    if request.returncode != 0:
        raise RuntimeError(f"{command} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["storm", "graph", "bert", "gpu-bound"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--pairs", type=int, default=2, help="of processes; 16 GB each for BERT")
    parser.add_argument("--layers", type=int, default=24, help="of BERT")
    parser.add_argument("--seconds", type=float, default=20, help="for all the turns")
    parser.add_argument("--json", type=Path, help="where to keep every turn's times")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    stepscope = str(build / "bin/stepscope")
    # Waiting for its turn would look like a stall.
    flags = ["--only-on-request", "--hang-after", "3600", "--capture-steps", "1"]
    watch = Tool([stepscope, "watch", "-o", "OUTPUT", *flags, "--"])
    storm = [str(build / "bench/bin/launch_storm"), arguments.workload]
    title, shape, program = {
        "bert": ("A host-bound step", SLICED, bert_program(arguments.layers)),
        "gpu-bound": ("A GPU-bound step", GPU_BOUND, bert_program(arguments.layers)),
    }.get(arguments.workload, ("A launch", HOST_BOUND, storm))

    with tempfile.TemporaryDirectory() as parent:
        folders = [Path(parent, str(number)) for number in range(arguments.pairs)]
        pairs = [(Worker(Tool(), program, one), Worker(watch, program, one)) for one in folders]
        workers = {"all": [worker for pair in pairs for worker in pair]}

        def measure() -> Rounds:
            deadline = time.monotonic() + arguments.seconds / 2
            rounds: Rounds = []
            while time.monotonic() < deadline:
                rounds.append([take_turn(*pair, shape, 2 * arguments.layers + 1) for pair in pairs])
            return rounds

        warm_up(workers, f"{HOST_BOUND} keep")
        before = measure()
        for folder, pair in zip(folders, pairs, strict=True):
            capture(stepscope, folder, pair)
        after = measure()
        for _, watched in pairs:
            time_steps(watched, HOST_BOUND, ["listening"])
        stop(workers)
    if arguments.json:
        arguments.json.write_text(json.dumps({"before": before, "after": after}))
    print_costs(title, before, after)


if __name__ == "__main__":
    main()
