"""Measures what `stepscope watch` adds to a step of eager BERT-large, on a GPU.

Two processes differ in speed by more than that. So a watched process switches its hooks off and on
from step to step, before a capture and after one. What the capture itself leaves behind shows in
its steps without hooks, before and after, against bare processes that take turns with it.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median

from collector_cost import Worker, known_tools, prepare, stop, warm_up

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
    turn = time_steps(watched, shape, (modes + modes[::-1]) * 2)
    return turn | time_steps(bare, shape, ["bare"] * 3)


def ratio_of_means(turns: list[Turn], mode: str, base: str) -> float:
    return sum(fmean(turn[mode]) for turn in turns) / sum(fmean(turn[base]) for turn in turns)


def median_ratio(turns: list[Turn], mode: str, base: str) -> float:
    """It leaves out the bursts of a shared machine, but also a cost that comes only now and then."""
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
    bare_ms = fmean(fmean(turn["bare"]) for turn in before + after) / 1e6
    print(f"{title}, {bare_ms:.1f} ms bare: by means and by medians, with 95% intervals")
    print_change("watching, before a capture", hooks, before)
    print_change("watching, after one", hooks, after)
    print_change("left behind by the capture", left_behind, before, after)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--pairs", type=int, default=2, help="of processes, at 16 GB a pair")
    parser.add_argument("--turns", type=int, default=50, help="of each pair, before and after")
    parser.add_argument("--json", type=Path, help="where to keep every turn's times")
    arguments = parser.parse_args()

    tools = known_tools(arguments.build.resolve(), None, "bert")
    program = [sys.executable, str(Path(__file__).with_name("bert_rounds.py"))]
    with tempfile.TemporaryDirectory() as folder:
        workers = {
            name: [
                Worker(tools[name], program, Path(folder, str(n))) for n in range(arguments.pairs)
            ]
            for name in ("bare", "watch-after")
        }
        pairs = list(zip(*workers.values(), strict=True))

        def measure(shape: str, turns: int) -> list[Turn]:
            for bare, watched in pairs:
                take_turn(bare, watched, shape)
            return [take_turn(*pair, shape) for _ in range(turns) for pair in pairs]

        def listen() -> None:
            for _, watched in pairs:
                time_steps(watched, HOST_BOUND, ["listening"])

        warm_up(workers, f"{HOST_BOUND} keep")
        plan = {GPU_BOUND: max(1, arguments.turns // 12), HOST_BOUND: arguments.turns}
        before = {shape: measure(shape, turns) for shape, turns in plan.items()}
        with ThreadPoolExecutor() as pool:
            order = f"{HOST_BOUND} keep listening"
            listen()
            list(pool.map(lambda worker: prepare(worker, order), workers["watch-after"]))
        after = {shape: measure(shape, turns) for shape, turns in reversed(plan.items())}
        listen()
        stop(workers)
    print_costs("Host-bound", before[HOST_BOUND], after[HOST_BOUND])
    print_costs("GPU-bound", before[GPU_BOUND], after[GPU_BOUND])
    if arguments.json:
        arguments.json.write_text(json.dumps({"before": before, "after": after}))


if __name__ == "__main__":
    main()
